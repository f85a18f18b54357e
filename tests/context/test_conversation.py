import asyncio
import json
import threading

import pytest

from discovery.errors import InputError, NotFoundError

# As version 1 wrote it. It must open, whole, in every later release.
VERSION_1 = """{"version":1,"overview":"<discoverable>\\nfrozen\\n</discoverable>\\n",
"history":[{"role":"user","content":"merge these"},{"role":"assistant","content":"Which first?"}],
"shown":{"tool:a":{"digest":"1f","level":"summary"},"tool:b":{"digest":"2e","level":"whole"},
"skill:pdf":{"digest":"3d","level":"excerpt","parts":[0,2]}},"used":["tool:b"]}"""


def test_nothing_is_sent_twice(scored, tool, manual):
    chat = scored([manual, tool("a"), tool("b"), tool("c")]).conversation()
    first = chat.discover("pdf=0.9 a=0.9 b=0.1 watermark")

    again = chat.discover("pdf=0.9 a=0.9 b=0.1 watermark")

    assert (again.text, again.ids, again.known, again.omitted) == ("", [], first.ids, [])
    assert chat.discover("a=0.1 c=0.9").ids == ["tool:c"]


def test_a_summary_becomes_a_body_when_confidence_rises(scored, skill):
    chat = scored([skill("guide")]).conversation()

    assert "The steps" not in chat.discover("guide=0.1").text
    assert "The steps" in chat.discover("guide=0.9").text
    assert chat.loaded == chat.shown == {"skill:guide"}


def test_a_new_question_gets_only_the_sections_that_are_new(scored, manual):
    chat = scored([manual]).conversation()
    chat.discover("pdf=1 watermarks")

    text = chat.discover("pdf=1 encryption, and watermarks").text + chat.discover("pdf=1 encryption").text

    assert text.count("## Encryption") == text.count('continued="true"') == 1
    assert "## Watermarks" not in text
    assert "Always keep" not in text


def test_a_small_server_in_use_is_listed_once_as_far_as_the_view_and_the_room_allow(scored, tool):
    files = [tool(name, server="files") for name in ("grep", "cd", "rm")]
    engine = scored([*files, tool("other", category="files"), *(tool(f"t{n}", server="big") for n in range(40))])
    chat = engine.conversation()

    assert chat.discover("grep=0.1").ids == ["tool:files/grep"]
    assert chat.discover("grep=0.9 t1=0.9").ids == ["tool:files/grep", "tool:big/t1", "tool:files/cd", "tool:files/rm"]
    hidden = engine.view(deny=["rm"]).conversation().discover("use files__grep").ids
    assert [id for id in hidden if "files/" in id] == ["tool:files/grep", "tool:files/cd"]
    assert chat.discover("grep=0.9").text == ""
    for result in engine.discover("grep=0.9"), engine.conversation(max_summaries=0).discover("grep=0.9"):
        assert (result.ids, result.omitted) == (["tool:files/grep"], [])


def test_an_edited_skill_is_sent_again(scored, write_skill, tmp_path):
    write_skill(tmp_path, "deploy", "Deploys.", "Use the old way.")
    engine = scored([tmp_path])
    chat = engine.conversation()
    chat.discover("deploy=0.9")
    write_skill(tmp_path, "deploy", "Deploys.", "Use the newer way.")
    engine.refresh()

    text = chat.discover("deploy=0.1").text

    assert 'updated="true"' in text
    assert "newer way" in text
    assert chat.discover("deploy=0.9").text == ""


def test_compaction_sends_things_again(scored, skill):
    chat = scored([skill("guide")]).conversation()
    first = chat.discover("guide=0.9")

    chat.compacted()

    assert chat.discover("guide=0.9") == first


def test_what_is_in_use_survives_a_compaction(scored, tool):
    chat = scored([tool("a"), tool("b")]).conversation()
    chat.discover("a=0.9 b=0.9")
    chat.used("a")

    chat.compacted()

    assert [hit.capability.id for hit in chat.discover("go on").details] == ["tool:a"]
    with pytest.raises(NotFoundError):
        chat.used("absent")


def test_use_is_stored_only_when_asked(make_engine, tool):
    engine = make_engine([tool("a")])
    chat = engine.conversation()
    chat.discover("the weekly numbers")

    chat.used("a")
    assert engine.forget() == 0
    chat.used("a", record=True)
    assert engine.forget() == 1


def test_what_the_model_loaded_is_not_pushed(scored, skill, manual):
    chat = scored([skill("guide"), manual]).conversation()
    chat.discover("pdf=1 watermarks")

    chat.load("guide")
    chat.load("pdf", section="Encryption")

    assert chat.discover("guide=1 pdf=1 encryption").text == ""


def test_the_overview_is_frozen(make_engine, tool):
    engine = make_engine([tool("a")])
    chat = engine.conversation()
    before = chat.discover("a").overview

    engine.add([tool("newcomer")])
    chat.compacted()

    assert engine.conversation(chat.to_json()).discover("newcomer").overview == chat.overview == before
    assert "newcomer" in engine.conversation().overview


def test_a_frozen_overview_does_not_break_a_smaller_budget(make_engine):
    assert make_engine([]).conversation(VERSION_1).discover("hello", budget=3).tokens == 0


def test_a_short_answer_keeps_the_tool_after_a_compaction(make_engine, example):
    chat = make_engine([example / "tools"], model=None).conversation()
    assert "tool:create_refund" in chat.discover("Refund the customer's last payment").ids
    chat.replied("Shall I refund all of it?")

    chat.compacted()

    assert "tool:create_refund" in chat.discover("yes, do it").ids


def test_state_carries_a_conversation_to_another_engine(scored, tool, manual):
    catalog = [manual, tool("a"), tool("b")]
    chat, state = scored(catalog).conversation(), None

    for request in "a=0.1 pdf=1 forms", "a=0.9 \ud83d", "pdf=1 fonts b=0.1", "a=1 b=0.1 pdf=1 forms":
        stateless = scored(catalog).conversation(state)
        assert stateless.discover(request).text == chat.discover(request).text
        state = stateless.to_json()


def test_conversations_share_nothing(scored, tool):
    engine = scored([tool("a")])
    state = engine.conversation().to_dict()
    saved = json.dumps(state)

    texts = [engine.conversation(start).discover("a=1").text for start in (state, state, None, None)]

    assert all(texts)
    assert json.dumps(state) == saved


def test_state_stays_small(scored):
    chat = scored([]).conversation()
    for _ in range(20):
        chat.discover("log line\n" * 5000 + "what failed?")

    assert len(chat.to_json()) < 20_000
    assert chat.to_dict()["history"][-1]["content"].endswith("what failed?")


def test_many_replies_do_not_push_out_the_request(scored):
    chat = scored([]).conversation()
    chat.discover("refund it")
    for step in range(10):
        chat.replied(str(step))

    assert [message["content"].split() for message in chat.to_dict()["history"]] == [["refund", "it"], [*"0123456789"]]


def test_version_1_opens_whole(make_engine):
    assert make_engine([]).conversation(VERSION_1).to_dict() == json.loads(VERSION_1)


@pytest.mark.parametrize("state", ["", "{", "[]", {}, 3, {"version": 1, "shown": []}, "[" * 100_000], ids=range(7))
def test_a_damaged_state_is_refused(make_engine, state):
    with pytest.raises(InputError, match="not a conversation's state"):
        make_engine([]).conversation(state)


def test_a_newer_state_says_to_upgrade(make_engine):
    with pytest.raises(InputError, match=r"version 2.*Upgrade"):
        make_engine([]).conversation({"version": 2})


def test_an_async_turn_leaves_the_loop_free_and_can_be_cancelled(scored, tool):
    started, release = threading.Event(), threading.Event()

    def slow_count(text):
        started.set()
        assert release.wait(10)
        return len(text)

    chat = scored([tool("a")], count_tokens=slow_count).conversation()

    async def cancel_then_ask():
        turn = asyncio.create_task(chat.adiscover("a=1"))
        assert await asyncio.to_thread(started.wait, 10)
        turn.cancel()
        release.set()
        return await chat.adiscover("a=1")

    assert asyncio.run(cancel_then_ask()).ids == ["tool:a"]
