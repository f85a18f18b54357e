"""What can be said without labels: look-alikes, thin descriptions, and requests that nothing serves."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import faiss
import msgspec
import numpy as np

from discovery.capability import CapabilityDescriptor
from discovery.engine import Engine
from discovery.evaluation.request import Request
from discovery.index.arrays import Floats
from discovery.index.catalog import Catalog
from discovery.index.dense import Dense
from discovery.index.text import WORD, clean, terms

# Likeness is a cosine, rescaled so that unrelated texts have 0 under any model.
_DUPLICATE = 0.9
_CONFUSABLE = 0.7
_SAME_TOPIC = 0.3
_MOST_LINKED = 4000
"""Linking takes quadratic time, so requests past this many only join the groups that there are."""
_NEIGHBOURS = 3
_FEWEST_TERMS = {"skill": 5}
"""How many search terms a description must add to the name. Other kinds, whose names say more, need one."""
_TOPIC_WORDS = 4
_SERVES = 0.15
"""A turn may show a hit that is less probable than this, but as a guess."""


class Finding(msgspec.Struct, frozen=True):
    """A `near-duplicate` or `confusable` pair, or a `thin` description."""

    kind: str
    capabilities: Sequence[str]
    cause: str
    advice: str


class Gap(msgspec.Struct, frozen=True):
    """Requests on one subject that nothing serves, the most typical first."""

    words: Sequence[str]
    queries: Sequence[str]


def audit(engine: Engine) -> list[Finding]:
    """The likest pairs first, then the thin descriptions."""
    catalog = engine.catalog
    dense = engine.ranker.dense(catalog)
    return [*(_look_alikes(catalog, dense) if dense else ()), *filter(None, map(_thin, catalog.values()))]


def find_gaps(engine: Engine, requests: Sequence[Request]) -> list[Gap]:
    """Group the requests for which nothing likely is found, small talk aside. The largest group is first."""
    rankings = (engine.ranker.rank(request.query, 0, request.history) for request in requests)
    unserved = (ranking for ranking in rankings if all(hit.score < _SERVES for hit in ranking.needed))
    counts = Counter(ranking.query for ranking in unserved if not ranking.small_talk)
    dense = engine.ranker.dense(engine.catalog)
    if not counts or dense is None:
        return []
    queries = [query for query, _ in counts.most_common()]
    groups = _groups(dense.model.queries(queries), _cosine(_SAME_TOPIC, dense))
    members = [[queries[row] for row in rows for _ in range(counts[queries[row]])] for rows in groups]
    return [Gap(_topic(group), group) for group in sorted(members, key=len, reverse=True)]


def _cosine(likeness: float, dense: Dense) -> float:
    return float(dense.unrelated + likeness * (1 - dense.unrelated))


def _look_alikes(catalog: Catalog, dense: Dense) -> Iterator[Finding]:
    ids, vectors = list(catalog), np.ascontiguousarray(dense.vectors[catalog.visible])
    cosines, rows = faiss.knn(vectors, vectors, min(_NEIGHBOURS + 1, len(ids)), faiss.METRIC_INNER_PRODUCT)
    duplicate, confusable = _cosine(_DUPLICATE, dense), _cosine(_CONFUSABLE, dense)
    linked = {frozenset((id, other)) for id in ids for other in catalog.prerequisites(id).ids}  # Meant to be together.
    pairs = {
        frozenset((ids[row], ids[rows[row, place]])): float(cosines[row, place])
        for row, place in np.argwhere(cosines >= confusable)
        if row != rows[row, place]
    }
    for pair, cosine in sorted(pairs.items(), key=lambda item: (-round(item[1], 4), sorted(item[0]))):
        cause = f"Their similarity is {cosine:.2f}."
        if cosine >= duplicate:
            yield Finding("near-duplicate", sorted(pair), cause, "Merge them, disable one, or say how they differ.")
        elif pair not in linked:
            advice = 'Open each description with what sets it apart, and end it with "Not for ...".'
            yield Finding("confusable", sorted(pair), cause, advice)


def _thin(capability: CapabilityDescriptor) -> Finding | None:
    written = " ".join((capability.description, *capability.tags, *capability.keywords))
    added = set(terms(written)) - set(terms(capability.name))
    if len(added) >= _FEWEST_TERMS.get(capability.kind, 1):
        return None
    cause = f'"{capability.description[:100]}" adds {"few" if added else "no"} words to its name.'
    return Finding("thin", [capability.id], cause, "Say what it does and when to use it, in a user's words.")


def _groups(vectors: Floats, cosine: float) -> Iterator[list[int]]:
    """Groups whose rows are this close on average, each with its most central row first."""
    from scipy.cluster.hierarchy import fcluster, linkage

    first, groups = vectors[:_MOST_LINKED], defaultdict(list)
    tree = linkage(first, "average") if len(first) > 1 else None
    labels = [0] if tree is None else fcluster(tree, math.sqrt(2 - 2 * cosine), "distance").tolist()
    for row, label in enumerate(labels):
        groups[label].append(row)
    members = list(groups.values())
    centres = np.array([vectors[rows].mean(axis=0) for rows in members])
    for row in range(len(first), len(vectors)):
        if (cosines := centres @ vectors[row]).max() >= cosine:
            members[cosines.argmax()].append(row)
        else:
            members.append([row])
    for rows in members:
        yield [rows[at] for at in np.argsort(-vectors[rows] @ vectors[rows].mean(axis=0), kind="stable")]


def _topic(queries: Sequence[str]) -> list[str]:
    """The words that most of the requests have, in the first spelling met."""
    spellings: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for query in queries:
        words = {stems[0]: word.casefold() for word in WORD.findall(clean(query)) if (stems := terms(word))}
        spellings = words | spellings
        uses.update(list(words))
    common = uses.most_common(_TOPIC_WORDS)
    return [spellings[term] for term, count in common if count > 1 or common[0][1] == 1]
