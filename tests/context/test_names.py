import random
import re

import pytest

from discovery.errors import InputError, NotFoundError


def exported(engine):
    result = engine.discover("", budget=1_000_000, pins=list(engine.catalog))
    return {name: tool.id for name, tool in result.exported.items()}


def test_names_are_valid_and_unique_and_map_back(make_engine, tool, skill):
    rng = random.Random(0)
    parts = ["a", "A", "b", "_", "__", "-", ".", " ", "/", "9", "天气", "x" * 40, "mcp", "load_capability"]

    def word():
        return "".join(rng.choices(parts, k=rng.randint(1, 3))).strip() or "a"

    tools = [tool(word(), id=f"id{n}", server=rng.choice([None, word()])) for n in range(150)]
    engine = make_engine([*tools, skill("a__b"), skill("a")])

    names = exported(engine)

    assert len(names) == len(tools)
    assert all(re.fullmatch(r"[A-Za-z][\w-]{0,63}", name, re.ASCII) for name in names)
    assert {name: engine.resolve(name).id for name in names} == names
    assert "load_capability" not in names


def test_names_stay_the_same_when_namesakes_arrive(make_engine, tool):
    engine = make_engine([tool("search", server="wiki"), tool("weather.get"), tool("plain")])
    before = exported(engine)

    engine.add([tool("search", server="mail"), tool("weather_get"), tool("plain", server="other")])

    assert before.items() <= exported(engine).items()
    assert {"wiki__search", "plain"} < before.keys()


def test_every_shown_name_loads(scored, tool, skill):
    engine = scored([tool("GET /movie/{id}", id="1"), tool("pdf", server="s", id="2"), skill("pdf", id="3")])

    names = re.findall(r"^- (\S+) \(", engine.discover("1=0.1 2=0.1 3=0.1").text, re.MULTILINE)

    assert [engine.load(name) for name in names] == [engine.load(id) for id in "123"]


def test_a_name_shared_by_a_skill_and_a_tool_asks_for_the_id(make_engine, tool, skill):
    engine = make_engine([tool("pdf"), skill("pdf")])

    assert engine.resolve("pdf").kind == "tool"
    with pytest.raises(NotFoundError, match="tool:pdf or skill:pdf"):
        engine.load("pdf")


def test_a_name_must_be_text(make_engine):
    engine = make_engine([])

    for call in engine.load, engine.resolve, engine.conversation().used:
        with pytest.raises(InputError, match="not None"):
            call(None)


def test_an_exported_name_does_not_reach_past_a_view(make_engine, tool):
    engine = make_engine([tool("pay.roll"), tool("open")])
    name = next(name for name in exported(engine) if name != "open")

    with pytest.raises(NotFoundError):
        engine.view(allow=["open"]).resolve(name)
