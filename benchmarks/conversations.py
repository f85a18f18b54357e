"""Replays whole conversations against a mixed catalog: what is in context when it is needed, and what that costs."""

import json
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks.datasets import Query, load, parser
from benchmarks.results import Table, save
from discovery import CapabilityDescriptor, Engine
from discovery.context.definitions import define
from discovery.context.tokens import count_tokens
from discovery.evaluation.baselines import Retriever, dense_baseline

SETS = ("bfcl-multiturn", "apibank", "skill-triggers")
OTHER_SKILLS = 150
RUN = 10
READ, WRITE = 0.1, 1.25
BUDGETS = (250, 500, 1000, 2000, 3000, 8000)
SIZES = (5, 10, 20, 40, 80, 160, 320)
CONVERSATIONS_PER_SIZE = 60


class Turn(NamedTuple):
    """A user's message, the assistant's words before it, and the ids that it needs."""

    query: str
    reply: str
    needed: frozenset[str]


class Policy:
    """One conversation under one way of giving capabilities to a model."""

    prefix = 0

    def __init__(self) -> None:
        self.shown: set[str] = set()
        self.detailed: set[str] = set()

    def turn(self, turn: Turn) -> int:
        """Add to the context, and return the tokens added."""
        return 0

    def load(self, capability: CapabilityDescriptor) -> int:
        self.detailed.add(capability.id)
        return full_tokens(capability)


class Everything(Policy):
    """As agents do it: every tool's definition, and every skill's name and description."""

    def __init__(self, catalog: Sequence[CapabilityDescriptor]) -> None:
        self.prefix = sum(map(listed_tokens, catalog))
        self.shown = {item.id for item in catalog}
        self.detailed = {item.id for item in catalog if item.kind == "tool"}


class TopFive(Policy):
    def __init__(self, engine: Engine, search: Retriever) -> None:
        super().__init__()
        self.catalog, self.search, self.detailed = engine.catalog, search, self.shown

    def turn(self, turn: Turn) -> int:
        top = self.search(turn.query)[:5]
        self.shown.update(top)
        return sum(full_tokens(self.catalog[id]) for id in top)


class Ours(Policy):
    def __init__(self, engine: Engine, budget: int | None = None) -> None:
        super().__init__()
        self.chat = engine.conversation(budget=budget)
        self.prefix = count_tokens(self.chat.overview + compact(engine.meta_tools("anthropic")))

    def turn(self, turn: Turn) -> int:
        self.chat.replied(turn.reply)
        result = self.chat.discover(turn.query)
        self.shown.update(result.ids)
        self.detailed.update(hit.capability.id for hit in result.details)
        return count_tokens(result.text)

    def load(self, capability: CapabilityDescriptor) -> int:
        self.detailed.add(capability.id)
        return count_tokens(self.chat.load(capability.id))


@dataclass
class Tally:
    """The totals of one conversation."""

    turns: int = 0
    needed: int = 0
    shown: int = 0
    detailed: int = 0
    added: int = 0
    prefix: int = 0
    cost: float = 0.0


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


@cache
def full_tokens(item: CapabilityDescriptor) -> int:
    if item.kind == "tool":
        return count_tokens(compact(define(item, item.name, "anthropic")))
    return listed_tokens(item) + count_tokens(item.content or "")


@cache
def listed_tokens(item: CapabilityDescriptor) -> int:
    return full_tokens(item) if item.kind == "tool" else count_tokens(f"- {item.name}: {item.description}\n")


def replay(engine: Engine, policy: Policy, turns: Sequence[Turn], *, loads: bool = False) -> Tally:
    """With `loads`, a needed capability that has only a summary is fetched whole, in one more request."""
    tally = Tally(turns=len(turns), prefix=policy.prefix)
    cached, new = 0, policy.prefix
    for turn in turns:
        additions = [policy.turn(turn)]
        tally.needed += len(turn.needed)
        tally.shown += len(turn.needed & policy.shown)
        tally.detailed += len(turn.needed & policy.detailed)
        if loads and (summarised := turn.needed & policy.shown - policy.detailed):
            additions.append(sum(policy.load(engine.catalog[id]) for id in summarised))
        for added in additions:
            tally.added += added
            tally.cost += READ * cached + WRITE * (new + added)
            cached, new = cached + new + added, 0
    return tally


def per(tallies: Sequence[Tally], field: str, unit: str) -> float:
    return sum(getattr(tally, field) for tally in tallies) / sum(getattr(tally, unit) for tally in tallies)


def costs(tallies: Sequence[Tally], with_loads: Sequence[Tally]) -> list[float]:
    """Per turn: with a cold cache, with the prefix already cached, and cold with loads."""
    cold = per(tallies, "cost", "turns")
    return [cold, cold - (WRITE - READ) * per(tallies, "prefix", "turns"), per(with_loads, "cost", "turns")]


def mixed_catalog(data: Path) -> list[CapabilityDescriptor]:
    """The three sets' corpora, ToolLinkOS's tools, and SkillsBench skills whose names are not among them."""
    corpora = {name: load(data, name).corpus for name in (*SETS, "toollinkos")}
    names = {item.name for corpus in corpora.values() for item in corpus}
    others = [item for item in load(data, "skillsbench").corpus if item.name not in names]
    corpora["skillsbench"] = random.Random(0).sample(others, OTHER_SKILLS)
    return [
        replace(item, id=f"{name}/{item.id}", depends_on=[f"{name}/{id}" for id in item.depends_on])
        for name, corpus in corpora.items()
        for item in corpus
    ]


def conversations(data: Path, name: str, split: str) -> list[list[Turn]]:
    """Every user message is a turn, labelled or not. A set without conversations is shuffled into runs of ten."""
    queries = load(data, name).split(split)

    def needs(query: Query | None) -> frozenset[str]:
        return frozenset(f"{name}/{id}" for id in query.relevant) if query else frozenset()

    if not queries[0].conversation:
        random.Random(0).shuffle(queries)
        turns = [Turn(query.query, "", needs(query)) for query in queries]
        return [turns[start : start + RUN] for start in range(0, len(turns), RUN)]
    by_conversation: dict[str | None, dict[int, Query]] = defaultdict(dict)
    for query in queries:
        by_conversation[query.conversation][len(query.history or ())] = query
    dialogues = []
    for labelled in by_conversation.values():
        last = labelled[max(labelled)]
        messages = [{"role": "", "content": ""}, *(last.history or ()), {"role": "user", "content": last.query}]
        dialogues.append(
            [
                Turn(
                    now["content"], before["content"] if before["role"] == "assistant" else "", needs(labelled.get(at))
                )
                for at, (before, now) in enumerate(pairwise(messages))
                if now["role"] == "user"
            ]
        )
    return dialogues


def policies_table(
    engine: Engine, sets: dict[str, list[list[Turn]]], policies: dict[str, Callable[[], Policy]]
) -> Table:
    rows = []
    for label, policy in policies.items():
        plain, loading = (
            {name: [replay(engine, policy(), turns, loads=loads) for turns in chats] for name, chats in sets.items()}
            for loads in (False, True)
        )
        for runs in plain, loading:
            runs["all"] = [tally for tallies in runs.values() for tally in tallies]
        for name, tallies in plain.items():
            found = [per(tallies, "shown", "needed"), per(tallies, "detailed", "needed")]
            tokens = [tallies[0].prefix, per(tallies, "added", "turns")]
            rows.append([name, label, *found, *tokens, *costs(tallies, loading[name])])
    turns = sum(len(turns) for chats in sets.values() for turns in chats)
    return Table(
        "Three policies over whole conversations",
        f"{turns:,} turns against {len(engine.catalog):,} capabilities. In context: the share of the needed ones "
        "that the model has by that turn, as a summary or better. In detail: as a schema, a body or an excerpt. "
        "`Everything` puts each tool's definition and each skill's name and description in the prefix. `Top five` "
        "appends the hits of sentence-transformers plus FAISS in full. Our prefix is the overview and the meta-tools. "
        f"Cost is simulated, in input tokens per turn, with cache reads at {READ} and writes at {WRITE}; it leaves out "
        "the dialogue, which is the same for all. Each conversation writes its own prefix, except under `warm`. "
        "`With loads` adds a request that fetches each needed capability of which the model has only a summary.",
        ["Set", "Policy", "In context", "In detail", "Prefix", "Added per turn", "Cost", "Warm", "With loads"],
        sorted(rows, key=lambda row: ["all", *sets].index(row[0])),
    )


def budget_table(engine: Engine, chats: Sequence[Sequence[Turn]]) -> Table:
    rows = []
    for budget in BUDGETS:
        tallies = [replay(engine, Ours(engine, budget), turns) for turns in chats]
        found = [per(tallies, field, "needed") for field in ("shown", "detailed")]
        rows.append([budget, *found, *(per(tallies, field, "turns") for field in ("added", "cost"))])
    columns = ["Budget", "In context", "In detail", "Added per turn", "Cost"]
    return Table("Needed in context against budget", "The same conversations, all sets together.", columns, rows)


def break_even_table(engine: Engine, chats: Sequence[Sequence[Turn]]) -> Table:
    rng, catalog = random.Random(0), engine.catalog
    sample = rng.sample(chats, CONVERSATIONS_PER_SIZE)
    rows = []
    for size in SIZES:
        sizes, tallies = [], defaultdict(list)
        for turns in sample:
            needed = sorted(id for turn in turns for id in turn.needed)
            ids = list(dict.fromkeys([*needed, *rng.sample(list(catalog), size)]))[: max(size, len(set(needed)))]
            view = engine.view(allow=ids)
            sizes.append(len(view.catalog))
            for loads in False, True:
                for policy in Ours(view), Everything(list(view.catalog.values())):
                    tallies[type(policy), loads].append(replay(view, policy, turns, loads=loads))
        ours, everything = (costs(tallies[kind, False], tallies[kind, True]) for kind in (Ours, Everything))
        rows.append([round(mean(sizes)), *(theirs / mine for theirs, mine in zip(everything, ours, strict=True))])
    crossings = [crossing([(row[0], row[column]) for row in rows]) for column in (1, 2, 3)]
    return Table(
        "When showing everything is cheaper",
        f"The cost of `everything` as a multiple of ours, in {len(sample)} of the conversations. Each has a catalog of "
        "what it needs, made up to size at random. Below the size in the last row, showing everything is cheaper.",
        ["Catalog size", "Cost", "Warm", "With loads"],
        [*rows, ["break-even size", *crossings]],
    )


def crossing(points: Sequence[tuple[int, float]]) -> int | str:
    """The size at which the ratio reaches 1, by linear interpolation."""
    for (small, below), (large, above) in pairwise(points):
        if below < 1 <= above:
            return round(small + (large - small) * (1 - below) / (above - below))
    return f"under {points[0][0]}" if points[0][1] >= 1 else f"over {points[-1][0]}"


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--split", choices=["dev", "test"], default="test", help="only test is saved")
    options = arguments.parse_args()
    catalog = mixed_catalog(options.data)
    engine = Engine.from_sources(catalog)
    sets = {name: conversations(options.data, name, options.split) for name in SETS}
    chats = [turns for chats in sets.values() for turns in chats]
    policies = {
        "everything": partial(Everything, catalog),
        "top five": partial(TopFive, engine, cache(dense_baseline(catalog))),
        "discovery": partial(Ours, engine),
    }
    tables = [policies_table(engine, sets, policies), budget_table(engine, chats), break_even_table(engine, chats)]
    if options.split == "test":
        save("conversations", tables)
    else:
        print("\n\n".join(table.markdown() for table in tables))


if __name__ == "__main__":
    main()
