import threading
import time

from benchmarks import faults
from discovery import CapabilityDescriptor, Engine


def tool(name, description):
    return CapabilityDescriptor(kind="tool", name=name, description=description)


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_add_replaces_and_remove_holds_until_the_next_add(tmp_path, make_engine, write_skill):
    write_skill(tmp_path, "bake", "Bake bread.")
    engine = make_engine([tmp_path])
    engine.add([tool("paint", "Paint a fence.")])
    engine.add([tool("paint", "Paint a wall.")])
    engine.remove("bake")
    engine.refresh()
    assert [hit.capability.description for hit in engine.search("bread")] == ["Paint a wall."]

    engine.add([tmp_path])
    assert engine.search("bread")[0].capability.name == "bake"
    assert list(make_engine([tmp_path]).capabilities) == ["skill:bake"]


def test_the_watcher_follows_new_and_deleted_files(tmp_path, make_engine, write_skill):
    path = write_skill(tmp_path, "bake", "Bake bread.")
    engine = make_engine([tmp_path])
    with engine.watch():
        write_skill(tmp_path, "paint", "Paint a fence.")
        path.unlink()
        eventually(lambda: list(engine.capabilities) == ["skill:paint"])


def test_a_running_engine_sees_a_switch(tmp_path, write_skill, cli, word_encoder):
    write_skill(tmp_path / "skills", "bake", "Bake bread.")
    (config := tmp_path / "discovery.yaml").write_text("sources: [skills]")
    engine = Engine.from_config(config, model=word_encoder())
    view = engine.view(namespace="agent")
    cli("disable", "bake", "--config", config)
    engine.refresh()

    assert engine.search("bread") == view.search("bread") == []


def test_ranking_is_lexical_until_the_background_work_is_done(make_engine, word_encoder):
    release = threading.Event()

    class Slow(word_encoder):
        def encode(self, texts):
            if len(texts) > 20:
                release.wait(30)
            return super().encode(texts)

    tools = [tool("bake", "Bake bread."), *(tool(f"tool{n}", f"Number {n}.") for n in range(100))]
    engine = make_engine(tools, model=Slow(), prepare="background")
    assert not engine.ready
    assert engine.discover("bake some bread").ids == ["tool:bake"]

    release.set()
    eventually(lambda: engine.ready)


def test_a_query_sees_one_catalog_while_threads_change_it(make_engine):
    editions = [[tool(f"tool{n}", f"Edition {edition} of the report.") for n in range(20)] for edition in range(2)]
    engine, seen, stop = make_engine([]), set(), threading.Event()
    engine.provide("server", editions[0])

    def ask():
        while not stop.is_set():
            seen.add(frozenset(hit.capability.description for hit in engine.search("report", k=20)))

    threads = [threading.Thread(target=ask) for _ in range(3)]
    for thread in threads:
        thread.start()
    for turn in range(1, 16):
        engine.provide("server", editions[turn % 2])
    stop.set()
    for thread in threads:
        thread.join()

    assert {len(descriptions) for descriptions in seen} == {1}


def test_killed_builds_give_no_wrong_answer_and_lose_no_record(tmp_path):
    counts = faults.kill_builds(tmp_path, kills=6, size=100)

    assert (counts["answers"], counts["wrong"], counts["lost"]) == (18, 0, 0)


def test_eight_clients_during_updates_give_no_wrong_answer_and_lose_no_record(tmp_path):
    counts = faults.run_clients(tmp_path, seconds=2, size=100, editions=2)

    assert counts["answers"] >= 24
    assert counts["records"] >= 8
    assert (counts["wrong"], counts["lost"]) == (0, 0)


def test_a_killed_export_leaves_the_next_start_correct(tmp_path):
    assert faults.kill_exports(tmp_path, kills=1) == {"answers": 3, "wrong": 0}
