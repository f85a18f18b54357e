import subprocess
import sys

import pytest

from discovery import CapabilityDescriptor, Engine

FOREIGN = [
    CapabilityDescriptor(kind="skill", name="caipu", description="根据冰箱里的食材推荐菜谱，并给出做法。"),
    CapabilityDescriptor(kind="skill", name="poezd", description="Поиск и покупка билетов на поезд."),
]


@pytest.fixture(scope="module")
def engine(example, tmp_path_factory):
    engine = Engine.from_sources([example, *FOREIGN], tmp_path_factory.mktemp("languages") / "index")
    engine.prepare()
    return engine


@pytest.mark.parametrize(
    "request_",
    [
        "客户被重复扣款了，请退款",
        "二重請求された代金を返金してください",
        "С клиента дважды списали деньги, сделай возврат",
        "Der Kunde wurde doppelt belastet, bitte erstatte den Betrag",
        "Le cobramos dos veces al cliente, devuelve el cargo duplicado",
    ],
)
def test_a_request_in_another_language_finds_an_english_skill(engine, names, request_):
    assert "refund-duplicate-charge" in names(engine.search(request_, 5))
    assert "refund-duplicate-charge" in names(engine.discover(request_))


def test_small_talk_in_another_language_shows_nothing(engine):
    assert [engine.discover(text).text for text in ("早上好！", "Danke, das war sehr nett von dir")] == ["", ""]


def test_an_english_request_finds_a_foreign_skill_without_the_second_model(engine, example, names):
    program = f"""
from discovery import CapabilityDescriptor, Engine
from discovery.index import encoder
engine = Engine.from_sources([{str(example)!r}, *{FOREIGN!r}], {engine.diagnostics()["index_dir"]!r})
print(engine.discover("what can I cook with eggs and rice?").ids[0], len(encoder._loaded))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)

    assert done.stdout == "skill:caipu 1\n"
    assert (engine.untranslated, Engine.from_sources(FOREIGN, prepare="never").untranslated) == (0, 2)
    assert names(engine.discover("buy me a train ticket to Kazan"))[0] == "poezd"


def test_a_turn_does_not_wait_for_the_second_model(example, monkeypatch, names):
    from discovery.index import encoder, live

    asked = []
    monkeypatch.setattr(live, "MULTILINGUAL_MODEL", "nobody/not-downloaded")
    monkeypatch.setattr(live.Background, "run", lambda self, job: asked.append(job))
    engine = Engine.from_sources([example])
    assert engine.discover("refund a duplicate charge").ids
    assert not asked

    monkeypatch.setattr(encoder, "_export", lambda *_: pytest.fail("The turn started a download."))
    assert names(engine.search("请用 create_refund 退款给客户吧"))[0] == "create_refund"
    assert len(asked) == 1
