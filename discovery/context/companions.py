"""The other tools of a server that a conversation has turned to.

A task that uses one of a server's tools soon uses others, often ones that no request mentions, such as `cd` or a
log-in. In a conversation their lines are paid for once.
"""

from collections import defaultdict
from collections.abc import Container, Iterator

import numpy as np

from discovery.capability import Hit
from discovery.ranking.decision import Ranking

_IN_PLAY = 0.2  # How many of a server's tools the request is expected to need.
_LARGEST_SERVER = 30  # Tools. A larger server serves many unrelated tasks.


def companions(ranking: Ranking, shown: Container[str]) -> Iterator[Hit]:
    """The tools, not yet shown, of each small server that the request is likely to need, the likeliest first."""
    catalog = ranking.catalog
    expected: defaultdict[str, float] = defaultdict(float)
    for hit in ranking.needed:
        if hit.capability.server and hit.capability.kind == "tool":
            expected[hit.capability.server] += hit.score
    for server in sorted(expected, key=expected.__getitem__, reverse=True):
        if expected[server] < _IN_PLAY:
            return
        rows = np.flatnonzero(catalog.mask("tool", server))
        for row in rows.tolist() if len(rows) <= _LARGEST_SERVER else ():
            entry = catalog.snapshot.entries[row]
            if entry.server == server and entry.id not in shown and ranking.allows(entry.id):
                yield Hit(catalog[entry.id], 0.0, f"{server} is in use")
