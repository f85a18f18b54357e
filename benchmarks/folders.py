"""Checks that `discovery eval`, on a set written out as SKILL.md folders, gives the benchmark's figures."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from benchmarks.datasets import Dataset, load, parser
from benchmarks.results import Table, publish
from discovery import Engine
from discovery.evaluation.outcomes import prepare_for, run_engine
from discovery.evaluation.report import OURS

PUBLISHED = "skill-triggers"


def write_out(dataset: Dataset, folder: Path) -> None:
    """Write `skills/NAME/SKILL.md`, and the `test` requests as `requests.jsonl`, labelled by name."""
    names = {skill.id: skill.name for skill in dataset.corpus}
    for number, skill in enumerate(dataset.corpus):
        path = folder / "skills" / f"{number:05}" / "SKILL.md"  # A name may not be fit for a path.
        path.parent.mkdir(parents=True)
        header = yaml.safe_dump({"name": skill.name, "description": skill.description})
        path.write_text(f"---\n{header}---\n{skill.content or ''}\n", encoding="utf-8")
    with (folder / "requests.jsonl").open("w", encoding="utf-8") as file:
        for query in dataset.split("test"):
            labels = {key: [names[id] for id in getattr(query, key)] for key in ("relevant", "irrelevant")}
            print(json.dumps({"query": query.query, "history": query.history, **labels}), file=file)


def measure(dataset: Dataset) -> Table:
    """Each measure from descriptors, as the benchmark takes it, and from the command."""
    engine, queries = Engine.from_sources(dataset.corpus), dataset.split("test")
    prepare_for(engine, queries)
    direct = run_engine(engine, queries).figures
    with tempfile.TemporaryDirectory() as folder:
        write_out(dataset, Path(folder))
        command = ["eval", "requests.jsonl", "--from", "skills", "--no-baselines", "--json"]
        printed = subprocess.check_output([sys.executable, "-m", "discovery", *command], cwd=folder)
    figures = json.loads(printed)["runs"][OURS]["figures"]
    return Table(
        "The command against the benchmark",
        f"The {len(queries):,} `test` requests of {dataset.name}. The benchmark passes descriptors, and the command "
        "reads the same skills from SKILL.md folders.",
        ["Measure", "Benchmark", "`discovery eval`"],
        [[name, value.mean, figures[name][0]] for name, value in direct.items()],
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--set", default=PUBLISHED, help="a set of skills with distinct names")
    options = arguments.parse_args()
    table = measure(load(options.data, options.set))
    publish("folders", [table], store=options.set == PUBLISHED)
    if differing := [name for name, ours, theirs in table.rows if abs(ours - theirs) > 1e-9]:
        sys.exit(f"These differ: {', '.join(differing)}.")


if __name__ == "__main__":
    main()
