"""How many real SKILL.md files load, and how fast: `python -m benchmarks.parsing DATA`."""

import contextlib
import json
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path, PurePosixPath

import yaml

from benchmarks.results import Table, save
from discovery.sources.scan import scan

ROUNDS = 5
_FRONTMATTER = re.compile(r"---\n(.*?)\n---", re.DOTALL)


def unpack(data: Path, folder: Path) -> list[Path]:
    """Write each file, byte for byte, into a folder of its own."""
    files = []
    for bundle in sorted((data / "skills").glob("*.jsonl")):
        for line in bundle.read_bytes().splitlines():
            record = json.loads(line)
            original = PurePosixPath(record["path"])
            file = folder / f"{original.parent.name}-{len(files)}" / original.name
            file.parent.mkdir()
            file.write_bytes(record["text"].encode())
            files.append(file)
    return files


def read_with_pyyaml(files: list[Path]) -> int:
    """The baseline: read each file, and give its frontmatter to the C loader. Returns how many it parsed."""
    parsed = 0
    for file in files:
        if match := _FRONTMATTER.match(file.read_text(encoding="utf-8")):
            with contextlib.suppress(yaml.YAMLError):
                yaml.load(match[1], yaml.CSafeLoader)
                parsed += 1
    return parsed


def fastest(*jobs: Callable[[], object]) -> list[float]:
    """Each job's least processor time, in seconds. The jobs take turns, so that a busy spell slows all alike."""
    times = [float("inf")] * len(jobs)
    for _ in range(ROUNDS):
        for position, job in enumerate(jobs):
            start = time.process_time()
            job()
            times[position] = min(times[position], time.process_time() - start)
    return times


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = unpack(data, Path(folder))
        origins = scan([folder]).origins
        readings = [origin.read() for origin in origins]
        strict = read_with_pyyaml(files)
        baseline, parsing, listing = fastest(
            lambda: read_with_pyyaml(files), lambda: [origin.read() for origin in origins], lambda: scan([folder])
        )
    loaded = sum(bool(skill.name and skill.description) for each in readings for skill in each.capabilities)
    actions = [problem.action for each in readings for problem in each.problems]
    loading = Table(
        "Loading real skills",
        "Public SKILL.md files, each in a folder of its own. A file is loaded if it gets a name and a description.",
        ["Files", "Valid YAML as written", "Loaded", "Of those, repaired", "Refused, with a cause"],
        [[len(files), strict, loaded, actions.count("repaired"), actions.count("skipped")]],
    )
    speed = Table(
        "Parsing speed",
        f"The same files. Processor time, the best of {ROUNDS} rounds.",
        ["Work", "Seconds", "Against PyYAML"],
        [
            ["Read, and load the frontmatter with PyYAML's C loader", baseline, 1.0],
            ["Read into descriptors", parsing, parsing / baseline],
            ["List and stat, which is all that a restart does", listing, listing / baseline],
        ],
    )
    save("parsing", [loading, speed])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
