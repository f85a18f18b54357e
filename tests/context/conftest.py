import re
from dataclasses import replace

import pytest

from discovery import CapabilityDescriptor
from discovery.capability import Hit


@pytest.fixture
def scored(make_engine):
    """A real engine, except that a request states its own scores: `refund=0.9 lookup=0.1 and any other words`."""

    def make(sources, **options):
        engine = make_engine(sources, **options)
        rank = engine.ranker.rank

        def rank_as_stated(query, *arguments, **keywords):
            ranking = rank(re.sub(r"\S+=[\d.]+", "", query) + " request", *arguments, **keywords)
            stated = re.findall(r"(\S+)=([\d.]+)", query)
            ids = [(id, float(score)) for name, score in stated for id in ranking.catalog.named(name)]
            hits = [Hit(ranking.catalog[id], score, "stated") for id, score in ids if ranking.allows(id)]
            return replace(ranking, hits=hits, needed=[hit for hit in hits if hit.score > 0])

        engine.ranker.rank = rank_as_stated
        return engine

    return make


@pytest.fixture(scope="session")
def tool():
    def make(name, description=None, **fields):
        schema = {"type": "object", "properties": {f"{name}_argument": {"type": "string"}}}
        description = f"Does {name}." if description is None else description
        return CapabilityDescriptor(
            kind="tool", name=name, description=description, **{"input_schema": schema, **fields}
        )

    return make


@pytest.fixture(scope="session")
def skill():
    def make(name, content=None, description=None, **fields):
        content = f"# {name}\n\nThe steps of {name}." if content is None else content
        return CapabilityDescriptor(
            kind="skill", name=name, description=description or f"Guides {name}.", content=content, **fields
        )

    return make


@pytest.fixture(scope="session")
def manual(skill):
    """A skill of about 7,000 tokens, with a section for each of twelve topics."""
    topics = "installing merging splitting rotating watermarks encryption forms tables images fonts signing printing"
    sections = (
        f"## {topic.title()}\n\nAll about {topic}.\n\n"
        + "".join(f"Step {step} of {topic} is to check the page and then to go on.\n" for step in range(30))
        + f"\n```sh\n# not a heading\n\npdf {topic} --in a.pdf\n```\n\n"
        for topic in topics.split()
    )
    return skill("pdf", "# PDF manual\n\nAlways keep the original.\n\n" + "".join(sections))
