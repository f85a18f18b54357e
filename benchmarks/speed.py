"""Times every interface on catalogs of four sizes, beside the baseline: `python -m benchmarks.speed DATA`."""

import importlib
import multiprocessing
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.datasets import load, parser
from benchmarks.results import Table, publish
from discovery import Config, Engine

SIZES = (100, 1_000, 10_000, 100_000)
SKILLS = 5_000
_SHORT_SETS = ("toollinkos", "metatool-single", "bfcl-live", "skill-triggers")
_TURN = 50
_REQUEST = "review my pull request"
_LOG = "".join(f"10:{n % 60:02} INFO worker {n:x} finished job {n * 7919:x} in {n % 977} ms\n" for n in range(20_000))

Figures = dict[str, float]


def _open(folder: Path) -> Engine:
    """The one-off preparation of the multilingual model is left out, so that it can't disturb a timing."""
    return Engine.from_config(Config(sources=(folder / "catalog",), multilingual=False), index_dir=folder / "index")


def _milliseconds(call: Callable[[Any], object], items: Iterable[Any]) -> list[float]:
    times = []
    for item in items:
        start = time.perf_counter()
        call(item)
        times.append((time.perf_counter() - start) * 1000)
    return times


def _p50(call: Callable[[Any], object], items: Iterable[Any]) -> float:
    return float(np.median(_milliseconds(call, items)))


def _peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def _fresh(function: Callable[..., Any], *arguments: Any) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def first_answer(folder: Path) -> tuple[float, float]:
    """Seconds from opening a catalog to its first answer, and the peak memory. Imports are left out."""
    for module in ("faiss", "discovery.index.onnx_model", "discovery.sources.readers"):
        importlib.import_module(module)
    return _p50(lambda request: _open(folder).discover(request), [_REQUEST]) / 1000, _peak_megabytes()


def turns(folder: Path, short: Sequence[str], long: Sequence[str]) -> Figures:
    """Milliseconds for each library call. `discover` goes first, so that it meets every request for the first time."""
    engine = _open(folder)
    engine.discover(_REQUEST)
    discover = _milliseconds(engine.discover, short)
    dense, everything = engine.ranker.dense(engine.catalog), engine.catalog.visible
    chats = [engine.conversation() for _ in range(0, len(short), 10)]
    figures = {
        "`discover`": float(np.median(discover)),
        "`discover`, p99": float(np.percentile(discover, 99)),
        "`discover`, long requests": _p50(engine.discover, long),
        "`discover`, a 1 MB prompt": _p50(engine.discover, [f"{_LOG}{request}" for request in short[:5]]),
        "`discover` with a filter": _p50(lambda request: engine.discover(request, kind="skill"), short),
        "`search`": _p50(engine.search, short),
        "A conversation's turn": _p50(lambda at: chats[at // 10].discover(short[at]), range(len(short))),
        "`discover_capabilities`": _p50(
            lambda text: engine.call_meta_tool("discover_capabilities", {"query": text}), short
        ),
        "`load_capability`": _p50(
            lambda id: engine.call_meta_tool("load_capability", {"name": id}), list(engine.catalog)[:99]
        ),
        "The encoder alone": _p50(lambda request: dense.model.queries([request]), short),
        "The encoder alone, long requests": _p50(lambda request: dense.model.queries([request]), long),
        "memory": _peak_megabytes(),
    }
    vectors = dense.model.queries(short[:200])
    cosines = vectors @ np.ascontiguousarray(dense.vectors).T
    found = np.take_along_axis(cosines, np.vstack([dense.nearest(row[None], 10, everything) for row in vectors]), 1)
    return figures | {"exact": float((found >= np.partition(cosines, -10)[:, -10, None] - 1e-6).mean())}


def baseline(folder: Path, short: Sequence[str], long: Sequence[str]) -> Figures:
    """sentence-transformers and FAISS, on the same catalog. A machine's speed drifts, so the two take turns."""
    from discovery.evaluation.baselines import BASELINE_MODEL, dense_baseline, load_model

    capabilities = list(_open(folder).capabilities.values())
    load_model(BASELINE_MODEL).encode(_REQUEST)
    start = time.perf_counter()
    search = dense_baseline(capabilities)
    figures, engine = {"embed": time.perf_counter() - start}, _open(folder)
    engine.discover(_REQUEST)
    calls = {"": search, "our ": engine.discover}
    times: dict[str, list[float]] = {side: [] for side in calls}
    for at in range(0, len(short), _TURN):
        for side, call in calls.items():
            times[side] += _milliseconds(call, short[at : at + _TURN])
    for side, call in calls.items():
        figures |= {f"{side}p{share}": np.percentile(times[side], share) for share in (50, 99)}
        figures[f"{side}long"] = _p50(call, long)
    return figures


def starts(folder: Path) -> Figures:
    """A first build, a restart and an edit, each in a new process."""
    build, memory = _fresh(first_answer, folder)
    restart, _ = _fresh(first_answer, folder)
    skill = min((folder / "catalog").rglob("SKILL.md"))
    skill.write_bytes(skill.read_bytes().replace(b"name: ", b"name: edited-", 1))
    return {"build": build, "memory": memory, "restart": restart, "edit": _fresh(first_answer, folder)[0]}


def commands(folder: Path) -> Figures:
    """Milliseconds for each command that reads a catalog, as a fresh process."""
    (config := folder / "discovery.yaml").write_text("sources: [catalog]\nindex_dir: index\nmultilingual: false\n")
    skill = next(iter(_open(folder).catalog))
    lines = [["query", _REQUEST], ["index"], ["list"], ["read", skill], ["prompt"], ["check"], ["graph", skill]]
    lines += [["disable", skill], ["enable", skill]]
    environment = os.environ | {"DISCOVERY_DATA_DIR": str(folder / "data"), "PYTHONDONTWRITEBYTECODE": ""}

    def run(line: list[str]) -> None:
        command = [sys.executable, "-m", "discovery", *line, "--config", str(config)]
        done = subprocess.run(command, env=environment, capture_output=True)
        if done.returncode and line[0] != "check":  # It exits with 1 when it finds something.
            raise RuntimeError(done.stderr.decode())

    run(lines[0])
    return {f"`discovery {line[0]}`": _p50(run, [line]) for line in lines}


def measure(data: Path, root: Path, sizes: Sequence[int]) -> list[Table]:
    """Every table. `sizes` must hold 1,000."""
    from benchmarks.catalogs import write_mixed, write_real_skills
    from benchmarks.hosts import INTERFACES

    short = [query.query for name in _SHORT_SETS for query in load(data, name).sample(size=125)]
    random.Random(0).shuffle(short)
    long = [query.query for query in load(data, "skillsbench").sample()]
    Engine.from_sources([{"name": "a", "inputSchema": {}}], root / "export")
    begun, timed = {}, {}
    for size in sizes:
        print(f"{size:,} capabilities", file=sys.stderr)
        write_mixed(data, (folder := root / str(size)) / "catalog", size)
        begun[size], timed[size] = starts(folder), _fresh(turns, folder, short, long)
        if size == 1_000:
            base = _fresh(baseline, folder, short, long)
        timed[size] |= commands(folder)
        for name, function in INTERFACES.items():
            times = function(folder / "discovery.yaml", folder / "index", short[: 5 if "Hook" in name else 100])
            timed[size][name] = np.median(times) * 1000
    write_real_skills(data, root / "skills" / "catalog", SKILLS)
    skills = starts(root / "skills") | _fresh(baseline, root / "skills", short[:1], long[:1])
    return _tables(begun, timed, base, skills)


def _tables(begun: dict[int, Figures], timed: dict[int, Figures], base: Figures, skills: Figures) -> list[Table]:
    *_, before, largest = timed
    ours, columns = timed[1_000], ["Capabilities", *(f"{size:,}" for size in timed)]
    ratios = [
        ("`discover` p50 on 1,000, to the baseline's (ms)", base["our p50"], base["p50"], "1/3"),
        ("`discover` p99 on 1,000, to the baseline's (ms)", base["our p99"], base["p99"], "1"),
        ("The same p50 for long requests (ms)", base["our long"], base["long"], None),
        ("First build of 1,000, to the baseline's embedding (s)", begun[1_000]["build"], base["embed"], "3/4"),
        (f"First build of {SKILLS:,} real skills, to the same (s)", skills["build"], skills["embed"], "3/4"),
        (f"Restart on {SKILLS:,} real skills, to the same (s)", skills["restart"], skills["embed"], "1/100"),
        (f"One edit in {SKILLS:,} real skills, to the same (s)", skills["edit"], skills["embed"], "1/100"),
        (
            f"`discover` p50 on {largest:,}, to that on 1,000 (ms)",
            timed[largest]["`discover`"],
            ours["`discover`"],
            "3",
        ),
        (f"Build of {largest:,}, to that of {before:,} (s)", begun[largest]["build"], begun[before]["build"], "12"),
        ("The same for peak memory (MB)", begun[largest]["memory"], begun[before]["memory"], "12"),
    ]
    sizes = {
        "First build, s": (begun, "build"),
        "Restart, s": (begun, "restart"),
        "One edited file, s": (begun, "edit"),
        "Peak memory of a build, MB": (begun, "memory"),
        "Peak memory while answering, MB": (timed, "memory"),
        "Share of the exact ten nearest vectors found": (timed, "exact"),
    }
    return [
        Table(
            "Speed, beside the baseline",
            "The baseline is sentence-transformers plus FAISS with the same model, in the same run. It embeds names "
            "and descriptions alone, with its model already loaded. Our builds and restarts run to the first answer, "
            "and include loading the exported model. The two take turns on 500 requests, 50 at a time, "
            "and meet each for the first time.",
            ["Ratio", "Ours", "Compared with", "Result", "Target, at most"],
            [[name, first, second, first / second, target] for name, first, second, target in ratios],
        ),
        Table(
            "Each interface, in milliseconds",
            "Medians, unless said. Catalogs are a fifth real skills and the rest real tools, recombined past 6,700. "
            "Short requests are 500 of four sets' `test` samples; long ones are skillsbench's tasks, of which the "
            "encoder alone reads only 256 tokens. A command is one fresh process.",
            columns,
            [[name, *(timed[size][name] for size in timed)] for name in ours if name not in ("memory", "exact")],
        ),
        Table(
            "Building and memory",
            "Each in a new process, up to its first answer, with imports left out.",
            columns,
            [[name, *(figures[size][key] for size in timed)] for name, (figures, key) in sizes.items()],
        ),
    ]


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        publish("speed", measure(options.data, Path(temporary), options.sizes), store=options.sizes is SIZES)
