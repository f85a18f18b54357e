"""Fits the ranking weights and writes them into the package: `python -m benchmarks.fit DATA`."""

import tempfile
from pathlib import Path
from typing import get_args

import msgspec

from benchmarks.datasets import parser
from benchmarks.fit.bench import Bench
from benchmarks.fit.examples import gather
from benchmarks.fit.solve import solve
from discovery.ranking.weights import FILE, Mode


def main() -> None:
    data = parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        weights = {mode: solve(list(gather(data, Bench(mode, Path(folder, mode))))) for mode in get_args(Mode)}
    FILE.write_bytes(msgspec.json.format(msgspec.json.encode(weights), indent=1) + b"\n")
    print(FILE.read_text())


if __name__ == "__main__":
    main()
