"""Catalogs of any size, written out as the files that a user would have."""

import json
import random
from dataclasses import replace
from pathlib import Path

from benchmarks.datasets import load, read_rows
from benchmarks.hosts import write_skills
from discovery import CapabilityDescriptor

_TOOL_SETS = ("toollinkos", "bfcl-live", "bfcl-multiturn", "metatool-single", "seal-tools")
_SKILL_SETS = ("skill-triggers", "skillsbench")


def write_mixed(data: Path, folder: Path, size: int) -> None:
    """A fifth skills and the rest tools. Past the real ones, each is a real one with some words of another."""
    chance = random.Random(0)
    skills, tools = (
        [item for name in names for item in load(data, name).corpus] for names in (_SKILL_SETS, _TOOL_SETS)
    )
    write_skills(folder / "skills", _many(skills, size // 5, chance))
    with (folder / "tools.jsonl").open("w") as file:
        for number, tool in enumerate(_many(tools, size - size // 5, chance)):
            schemas = {"inputSchema": tool.input_schema, "outputSchema": tool.output_schema}
            line = {"name": tool.name, "description": tool.description, "server": f"server-{number // 50}", **schemas}
            print(json.dumps(line), file=file)


def _many(real: list[CapabilityDescriptor], count: int, chance: random.Random) -> list[CapabilityDescriptor]:
    items = chance.sample(real, min(count, len(real)))
    for number in range(count - len(items)):
        first, second = chance.sample(real, 2)
        description = f"{' '.join(second.description.split()[:5])}. {first.description}"
        items.append(replace(first, name=f"{first.name}-{number}", description=description))
    return items


def write_real_skills(data: Path, folder: Path, size: int) -> None:
    """Real SKILL.md files as their authors saved them, and then those of the skill sets."""
    texts = [row["text"] for path in sorted(data.glob("skills/*.jsonl")) for row in read_rows(path)][:size]
    for number, text in enumerate(texts):
        (folder / f"raw-{number}").mkdir(parents=True)
        (folder / f"raw-{number}" / "SKILL.md").write_text(text, encoding="utf-8", newline="")
    write_skills(folder, _many(load(data, "skillsbench").corpus, size - len(texts), random.Random(0)))
