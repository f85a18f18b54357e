import asyncio
import random

import pytest

from discovery import CapabilityDescriptor
from discovery.errors import InputError
from discovery.limits import MAX_REQUEST_CHARACTERS

REFUND = [{"role": "user", "content": "refund the duplicate charge for Dana"}]
ASKED = [*REFUND, {"role": "assistant", "content": "I found two charges. Shall I refund the second?"}]
LOG = "".join(f"10:{n % 60:02} INFO worker {n:x} finished job {n * 7919:x} in {n % 977} ms\n" for n in range(22_000))


def tool(name, description="", **fields):
    return CapabilityDescriptor(kind="tool", name=name, description=description, **fields)


@pytest.mark.parametrize(
    ("request_", "first"),
    [
        ("I was billed twice, please give the money back", "refund-duplicate-charge"),
        ("look over my PR", "review-pull-request"),
        ("fix this csv", "clean-spreadsheet"),
    ],
)
def test_a_request_finds_its_capability(shop, names, request_, first):
    assert first in names(shop.discover(request_))[:2]


@pytest.mark.parametrize(
    "fields",
    [
        {"tags": ["zymurgy"]},
        {"keywords": ["zymurgy"]},
        {"server": "zymurgy"},
        {"content": "Notes on zymurgy."},
        {"input_schema": {"properties": {"kind": {"enum": ["zymurgy"]}}}},
        {"output_schema": {"properties": {"zymurgy_level": {}}}},
    ],
)
def test_every_field_is_searched(make_engine, names, fields):
    engine = make_engine([tool("alpha", "Does a thing."), tool("omega", "Does a thing.", **fields)])

    assert names(engine.search("zymurgy"))[0] == "omega"


@pytest.mark.parametrize(
    ("request_", "wanted"),
    [
        ("search the web for rust news and create an issue", {"web_search", "create_issue"}),
        ("refund the duplicate charge and send an email about it", {"refund-duplicate-charge", "send_email"}),
        ("Roll back the deploy. Then write the postmortem.", {"rollback_deployment", "write-postmortem"}),
    ],
)
def test_each_intent_gets_a_hit(shop, names, request_, wanted):
    assert wanted <= set(names(shop.discover(request_)))


@pytest.mark.parametrize("form", ["{log}{request}", "{request}\n{log}", "{log}{request}\n{log}", "{flat} {request}"])
def test_a_request_is_found_anywhere_in_a_megabyte_of_log(shop, names, form):
    request = "Can you schedule a meeting about this with the team?"
    prompt = form.format(log=LOG, flat=LOG.replace("\n", " "), request=request)

    assert "schedule-meeting" in names(shop.discover(prompt))[:3]


def test_not_for_x_does_not_attract_x(make_engine, names):
    forms = tool("forms", "Fill in PDF forms. Not for scanned pages or OCR.")
    engine = make_engine(
        [forms, tool("reader", "Recognise the text in a scan."), tool("mail", "Send mail.")], model=None
    )

    assert names(engine.search("run OCR on these scanned pages"))[0] == "reader"


def test_a_script_without_spaces_is_matched(make_engine, names):
    engine = make_engine([tool("a", "天気を調べます"), tool("b", "請求書を検索します")])

    assert names(engine.search("先月の請求書はどこ"))[0] == "b"


@pytest.mark.parametrize("reply", ["yes, do it", "Lisbon", "the second one", ""])
@pytest.mark.parametrize("history", [REFUND, ASKED, [*REFUND, {"role": "user", "content": "ok"}]])
def test_a_follow_up_keeps_the_earlier_capabilities(shop, names, reply, history):
    assert "refund-duplicate-charge" in names(shop.discover(reply, history=history))


@pytest.mark.parametrize("request_", ["review my pull request", "search the web for hotels in Oslo"])
@pytest.mark.parametrize("history", [REFUND, ASKED])
def test_a_change_of_subject_drops_them(shop, names, request_, history):
    shown = names(shop.discover(request_, history=history))

    assert shown
    assert "refund-duplicate-charge" not in shown


def test_history_may_be_in_any_providers_form(shop):
    blocks = [
        {"role": "system", "content": "Roll back deployments when asked."},
        {"role": "user", "content": [{"type": "image"}, {"type": "input_text", "text": REFUND[0]["content"]}]},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "user", "content": [{"type": "tool_result", "content": "deployment rolled back"}]},
        {"role": "user", "content": "go on"},
    ]

    assert shop.search("go on", history=blocks) == shop.search("go on", history=REFUND)


@pytest.mark.parametrize(
    "chat", ["hi!", "thanks, that helped", "who built you anyway?", "what should I pack for Iceland"]
)
def test_small_talk_and_other_subjects_show_nothing_but_search_never_abstains(shop, chat):
    assert shop.discover(chat).text == ""
    assert len(shop.search(chat)) == 10


@pytest.mark.parametrize("size", [1, 5])
def test_a_tiny_catalog_speaks_and_keeps_silent(make_engine, names, size):
    tools = [
        tool("get_weather", "Get the weather forecast for a city."),
        tool("send_email", "Send an email."),
        tool("run_sql", "Run a query on the database."),
        tool("create_event", "Add an event to the calendar."),
        tool("convert_currency", "Convert an amount between currencies."),
    ]
    engine = make_engine(tools[:size], model=None)

    assert names(engine.discover("will it rain in Porto this weekend?"))[0] == "get_weather"
    assert [engine.discover(text).text for text in ("how are you doing?", "prove that pi is irrational")] == ["", ""]


@pytest.mark.parametrize("model", [{}, {"model": None}, {"prepare": "never"}])
def test_any_text_gets_a_valid_ranking(make_engine, model):
    chance = random.Random(0)
    engine = make_engine([tool(f"tool_{n}", f"Handles thing {n}.") for n in range(70)], **model)
    pieces = [
        "thing",
        "tool_3",
        " ",
        "\n",
        ". ",
        " and ",
        "\ud800",
        "\0",
        "x" * 900,
        "é",
        "🙂",
        "/",
        "`",
        "?",
        "the",
        "\r\n" * 9,
    ]
    for _ in range(150):
        text, earlier = ("".join(chance.choices(pieces, k=chance.randrange(12))) for _ in range(2))
        k = chance.choice([0, 1, 10, 60, 100])
        hits = engine.search(
            f"{text}!", k, history=[{"role": chance.choice(["user", "assistant"]), "content": earlier}]
        )

        assert len({hit.capability.id for hit in hits}) == min(k, 70)
        assert all(0 <= hit.score <= 1 and hit.why.encode() for hit in hits)
        assert engine.discover(text).tokens <= 3000


def test_fewer_hits_are_a_prefix_of_more_whatever_the_order_of_sources(shop, make_engine):
    backwards = make_engine(list(shop.capabilities.values())[::-1], model=None)
    ids = [
        [hit.capability.id for hit in e.search("tune a query", k)] for e, k in ((shop, 41), (shop, 5), (backwards, 5))
    ]

    assert ids[0][:5] == ids[1] == ids[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"query": None}, "must be text"),
        ({"query": "x" * (MAX_REQUEST_CHARACTERS + 1)}, "the limit is 8,000,000"),
        ({"query": "a", "k": -1}, "whole number"),
        ({"query": "a", "history": "hello"}, "list of messages"),
        ({"query": "a", "history": ["hello"]}, '"role" and "content"'),
        ({"query": "a", "kind": "gadget"}, "kind must be one of"),
        ({"query": "a", "category": 3}, "category must be text"),
    ],
)
def test_bad_arguments_are_named(shop, arguments, message):
    with pytest.raises(InputError, match=message):
        shop.search(**arguments)


def test_the_async_forms_give_the_same_answers(shop):
    arguments = {"query": "search the logs"}

    assert asyncio.run(shop.asearch("search the logs", k=3)) == shop.search("search the logs", k=3)
    assert asyncio.run(shop.acall_meta_tool("discover_capabilities", arguments)).ids[0] == "tool:search_logs"
