import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from discovery.context.tokens import Meter, count_tokens
from discovery.errors import InputError

COUNTERS = {
    "o200k": count_tokens,
    "characters": len,
    "words": lambda text: len(text.split()),
    "rounding down": lambda text: len(text) // 4,
    "fractions": lambda text: len(text) / 3.3,
    "with overhead": lambda text: len(text) // 4 + 7,
    "more than its parts": lambda text: len(text) // 5 + text.count("\n") ** 2 // 4,
    "erratic": lambda text: len(text) // 4 + len(text) * 7919 % 60,
}
WORDS = [
    "page",
    "invoice",
    "東京都",
    "🙂",
    "/",
    "```",
    "\n",
    "\n\n",
    "\n## Part ",
    "\r\n",
    "</discovered>",
    " ",
    "naïve",
]


def random_catalog(rng, tool, skill):
    def text(most):
        return " ".join(rng.choices(WORDS, k=int(most * rng.random() ** 3)))

    catalog = []
    for n in range(40):
        fields = {"depends_on": [f"c{rng.randrange(45)}" for _ in range(rng.choice([0, 0, 1, 2]))]}
        fields["category"] = rng.choice([None, "a", "b", text(9) or None])
        fields["server"] = rng.choice([None, "s"])
        schema = {"properties": {f"p{i}": {"description": text(40)} for i in range(rng.randrange(9))}}
        made = tool(f"c{n}", text(200), input_schema=schema, **fields)
        catalog.append(made if n % 2 else skill(f"c{n}", text(5000), text(200), **fields))
    return catalog


@pytest.mark.parametrize("counter", COUNTERS)
def test_no_result_exceeds_any_of_its_limits(scored, tool, skill, counter):
    rng, count = random.Random(counter), COUNTERS[counter]
    engine = scored(random_catalog(rng, tool, skill), count_tokens=count)
    details = 0

    for _ in range(30):
        limits = {"budget": int(6000 * rng.random() ** 3), "pins": rng.choice([[], [], ["c1", "c2"]])}
        for name, most in [("max_details", 4), ("max_summaries", 6), ("max_characters", 9000), ("detail_tokens", 900)]:
            limits[name] = rng.choice([None, None, rng.randrange(most)])
        native = rng.choice([None, "anthropic"])
        for discover in 2 * [engine.conversation(native=native, **limits).discover]:
            result = discover(" ".join(f"c{n}={rng.random():.2f}" for n in rng.sample(range(40), rng.randrange(15))))

            sent = result.overview + result.text
            definitions = sum(count(json.dumps(each, ensure_ascii=False)) for each in result.tools("anthropic"))
            assert result.tokens <= limits["budget"]
            assert not sent or count(sent) <= result.tokens
            if counter == "o200k":
                assert count(sent) + definitions <= result.tokens if native else count(sent) == result.tokens
            assert limits["max_characters"] is None or len(sent) <= limits["max_characters"]
            assert limits["max_details"] is None or len(result.details) <= limits["max_details"]
            assert limits["max_summaries"] is None or len(result.summaries) <= limits["max_summaries"]
            assert sorted(result.ids) == sorted(hit.capability.id for hit in result.summaries + result.details)
            assert len(set(result.ids)) == len(result.ids)
            details += len(result.details)

    assert details > 5


def test_real_requests_keep_to_every_budget(make_engine, example):
    engine = make_engine([example / "skills", example / "tools"])

    for budget in range(0, 1500, 13):
        result = engine.discover("refund a duplicate charge", budget=budget)
        assert count_tokens(result.overview + result.text) == result.tokens <= budget
    assert result.details


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.text("ab's/ .\t\r\n<#1é東\x85", min_size=1, max_size=8).map(lambda text: text + "\n"), max_size=4))
def test_the_total_of_pieces_is_the_count_of_their_text(pieces):
    assert Meter(count_tokens).total("", pieces) == count_tokens("".join(pieces))


def test_the_counter_is_o200k():
    assert count_tokens("Hello, world!") == 4
    assert count_tokens("<|endoftext|>") > 1
    assert count_tokens("half a pair: \ud83d") > 0


def test_nothing_to_show_is_a_valid_result(make_engine, tool):
    engine = make_engine([tool("refund")])

    for result in engine.discover("refund", budget=0), make_engine([]).discover("refund"), engine.discover(""):
        assert (result.text, result.ids, result.tools("openai")) == ("", [], [])
        assert result.tokens == count_tokens(result.overview)


@pytest.mark.parametrize(
    "limits", [{"budget": -1}, {"budget": "9"}, {"budget": 1.5}, {"max_details": True}, {"pins": 3}]
)
def test_a_bad_limit_is_named(make_engine, limits):
    with pytest.raises(InputError, match=next(iter(limits))):
        make_engine([]).discover("refund", **limits)


def test_a_counter_that_returns_tokens_is_refused(scored, tool):
    with pytest.raises(InputError, match="must return a number, not list"):
        scored([tool("refund")], count_tokens=str.split).discover("refund=1")
