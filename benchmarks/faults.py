"""Kills builds and exports at random, and updates a catalog under concurrent clients: `python -m benchmarks.faults`."""

import itertools
import json
import multiprocessing
import os
import random
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.results import Table, save
from discovery import Engine

_VERBS = ("create", "delete", "search", "export", "merge", "archive", "translate", "schedule", "approve", "refund")
_NOUNS = (
    "invoices",
    "tickets",
    "photos",
    "flights",
    "recipes",
    "contracts",
    "playlists",
    "servers",
    "patients",
    "maps",
)
_REQUESTS = ("refund my invoices", "look for cheap flights", "put these photos in the archive")
_NAMESPACE = "records"
_processes = multiprocessing.get_context("spawn")


def write_catalog(folder: Path, edition: int, size: int) -> None:
    """Replace the catalog in one step. Every description differs from one edition to the next."""
    pairs = itertools.islice(itertools.cycle(itertools.product(_VERBS, _NOUNS)), size)
    tools = [
        {
            "name": f"{verb}_{noun}_{n}",
            "description": f"{verb} {noun} of team {n}, edition {edition}",
            "inputSchema": {},
        }
        for n, (verb, noun) in enumerate(pairs)
    ]
    (folder / "draft").write_text(json.dumps(tools))
    (folder / "draft").replace(folder / "tools.json")


def _open(folder: Path, index: str = "index") -> Engine:
    return Engine.from_sources([folder / "tools.json"], folder / index)


def _answer(engine: Engine, request: str) -> tuple[Any, ...]:
    return tuple((hit.capability.description, round(hit.score, 4)) for hit in engine.search(request))


def _record(engine: Engine, tag: str) -> Iterator[str]:
    """Record use after use, each under its own capability, so that no bound drops one."""
    view = engine.view(namespace=f"{_NAMESPACE} {tag}")
    for number, id in enumerate(list(engine.catalog)):
        view.record(f"request {number}", id)
        yield f"request {number}"


def _lost(engine: Engine, tag: str, confirmed: list[str]) -> int:
    stored = engine.view(namespace=f"{_NAMESPACE} {tag}").ranker.usage.records({})
    return len(set(confirmed) - {record.request for record in stored.values()})


def _victim(folder: Path, tag: str, pipe: Connection, cache: str | None) -> None:
    os.environ.update({"DISCOVERY_CACHE_DIR": cache} if cache else {})
    pipe.send("")
    for request in _record(_open(folder), tag):
        pipe.send(request)


def _run_victim(folder: Path, tag: str, seconds: float | None, cache: str | None = None) -> tuple[list[str], float]:
    """The records that it confirmed before it was killed, and how long it lived."""
    ours, theirs = _processes.Pipe(duplex=False)
    victim = _processes.Process(target=_victim, args=(folder, tag, theirs, cache))
    victim.start()
    theirs.close()
    ours.recv()
    start = time.monotonic()
    victim.join(seconds)
    victim.kill()
    victim.join()
    if victim.exitcode not in (0, -9):
        raise RuntimeError(f"A build ended with {victim.exitcode}.")
    lived, confirmed = time.monotonic() - start, []
    try:
        while True:
            confirmed.append(ours.recv())
    except EOFError:
        return confirmed, lived


def kill_builds(folder: Path, kills: int, size: int, seed: int = 0) -> Counter[str]:
    """Each process rebuilds a changed catalog and then records uses, until it is killed."""
    chance, counts = random.Random(seed), Counter[str]()
    write_catalog(folder, 0, size)
    _open(folder, "clean")
    _, lifetime = _run_victim(folder, "timing", None)
    for edition in range(1, kills + 1):
        write_catalog(folder, edition, size)
        confirmed, _ = _run_victim(folder, str(edition), chance.uniform(0, lifetime))
        engine, clean = _open(folder), _open(folder, "clean")
        wrong = sum(_answer(engine, request) != _answer(clean, request) for request in _REQUESTS)
        lost = _lost(engine, str(edition), confirmed)
        counts.update(answers=len(_REQUESTS), wrong=wrong, records=len(confirmed), lost=lost)
    return counts


def kill_exports(folder: Path, kills: int, seed: int = 0) -> Counter[str]:
    """The model's export is killed again and again in an empty cache, and then left to finish."""
    chance = random.Random(seed)
    write_catalog(folder, 0, 20)
    _, lifetime = _run_victim(folder, "timing", None, str(folder / "first cache"))
    for _ in range(kills):
        _run_victim(folder, "killed", chance.uniform(0.3, 0.95) * lifetime, str(folder / "cache"))
    with _processes.Pool(1) as pool:
        answers = pool.apply(_answers_with_cache, (folder, str(folder / "cache")))
    wrong = sum(
        answer != _answer(_open(folder, "clean"), text) for text, answer in zip(_REQUESTS, answers, strict=True)
    )
    return Counter(answers=len(answers), wrong=wrong)


def _answers_with_cache(folder: Path, cache: str) -> list[tuple[Any, ...]]:
    os.environ["DISCOVERY_CACHE_DIR"] = cache
    return [_answer(_open(folder, "after"), request) for request in _REQUESTS]


def _client(folder: Path, number: int, right: set[tuple[Any, ...]], seconds: float) -> Counter[str]:
    """Two threads on one engine. Both ask and record, and both refresh it."""
    engine, deadline = _open(folder), time.monotonic() + seconds

    def work(tag: str) -> Counter[str]:
        counts, confirmed, recording = Counter[str](), [], _record(engine, tag)
        while time.monotonic() < deadline:
            engine.refresh()
            counts.update(answers=len(_REQUESTS), wrong=sum(_answer(engine, text) not in right for text in _REQUESTS))
            confirmed += itertools.islice(recording, 1)
        return counts + Counter(records=len(confirmed), lost=_lost(engine, tag, confirmed))

    with ThreadPoolExecutor(2) as threads:
        return sum(threads.map(work, (f"{number}a", f"{number}b")), Counter())


def run_clients(folder: Path, seconds: float, size: int, editions: int = 4) -> Counter[str]:
    """Eight clients in four processes share an index folder. A right answer is one edition's, whole."""
    right = set()
    for edition in range(editions):
        write_catalog(folder, edition, size)
        right |= {_answer(_open(folder, "clean"), request) for request in _REQUESTS}
    with _processes.Pool(4) as pool:
        clients = pool.starmap_async(_client, [(folder, number, right, seconds) for number in range(4)], 1)
        for edition in itertools.cycle(range(editions)):
            write_catalog(folder, edition, size)
            clients.wait(0.1)
            if clients.ready():
                return sum(clients.get(), Counter())
    raise AssertionError("The cycle of editions ended.")


def main() -> None:
    trials = {
        "50 builds killed": lambda folder: kill_builds(folder, 50, 400),
        "3 exports killed": lambda folder: kill_exports(folder, 3),
        "8 clients during updates, 20 s": lambda folder: run_clients(folder, 20, 400),
    }
    rows = []
    for name, trial in trials.items():
        with TemporaryDirectory() as folder:
            counts = trial(Path(folder))
        rows.append([name, *(counts[key] for key in ("answers", "wrong", "records", "lost"))])
    note = (
        "Processes get SIGKILL at seeded random moments. An answer is wrong if its hits or scores differ from those "
        "of an undisturbed index. A record is lost if `record` returned and it is gone. Any error ends the run."
    )
    save("faults", [Table("Faults", note, ["Trial", "Answers", "Wrong", "Records", "Lost"], rows)])


if __name__ == "__main__":
    main()
