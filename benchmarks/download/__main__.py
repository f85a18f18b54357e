"""Download the public sets at pinned commits and convert them: `python -m benchmarks.download data`."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from benchmarks.download import dialogues, skills, tools
from benchmarks.download.rows import Converted
from benchmarks.download.upstream import Upstream

CONVERTERS = {
    "toollinkos": tools.toollinkos,
    "metatool-single": tools.metatool_single,
    "metatool-multi": tools.metatool_multi,
    "bfcl-live": dialogues.bfcl_live,
    "bfcl-multiturn": dialogues.bfcl_multiturn,
    "apibank": dialogues.apibank,
    "restbench-tmdb": tools.restbench_tmdb,
    "seal-tools": tools.seal_tools,
    "skillsbench": skills.skillsbench,
    "skill-triggers": skills.skill_triggers,
    "chitchat": tools.chitchat,
}


def write(folder: Path, converted: Converted) -> None:
    """Write one set's files."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in converted._asdict().items():
        if rows:
            lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
            (folder / f"{name}.jsonl").write_text(lines, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.download", description=__doc__)
    parser.add_argument("data", type=Path, help="where to write the sets")
    parser.add_argument("--sets", nargs="+", choices=CONVERTERS, default=list(CONVERTERS), metavar="SET")
    parser.add_argument("--clones", nargs="+", type=Path, default=[], help="local clones to read instead of fetching")
    arguments = parser.parse_args()
    upstream = Upstream(arguments.data / ".repositories", arguments.clones)
    failed = []
    for name in arguments.sets:
        try:
            converted = CONVERTERS[name](upstream)
        except subprocess.CalledProcessError:  # git has said why.
            failed.append(name)
            continue
        write(arguments.data / name, converted)
        print(f"{name}: {len(converted.corpus):,} capabilities, {len(converted.queries):,} queries")
    if failed:
        sys.exit(f"Could not get {', '.join(failed)}. Run this again, or pass local clones with --clones.")


if __name__ == "__main__":
    main()
