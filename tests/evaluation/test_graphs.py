import json
import random

import networkx as nx
import pytest

from discovery import CapabilityDescriptor
from discovery.evaluation import graphs
from discovery.evaluation.drawing import draw


def tools(needs):
    return [CapabilityDescriptor(kind="tool", name=name, depends_on=others) for name, others in needs.items()]


@pytest.fixture
def graph(cli, example):
    return lambda *options: cli("graph", *options, "--config", example / "discovery.yaml")


def test_a_neighbourhood_shows_both_directions(engine):
    around = graphs.dependency_graph(engine.catalog, "tool:list_charges")

    assert list(graphs.tree(around, "tool:list_charges")) == [
        "tool:list_charges",
        "needs",
        "└─ tool:find_customer  (declared)",
        "needed by",
        "└─ skill:refund  (declared)",
    ]


def test_depth_bounds_a_cycle(make_engine):
    engine = make_engine(tools({name: [other] for name, other in zip("abcdef", "bcdefa", strict=True)}))

    assert set(graphs.dependency_graph(engine.catalog, "tool:a", 1)) == {"tool:f", "tool:a", "tool:b"}
    assert len(list(graphs.tree(graphs.dependency_graph(engine.catalog, "tool:a", 99), "tool:a"))) == 13


def test_the_command_gives_one_graph_in_every_format(graph):
    data = json.loads(graph("refund-duplicate-charge", "--json").out)
    parsed = nx.parse_graphml(graph("refund-duplicate-charge", "--format", "graphml").out)

    assert set(parsed.edges) == {(edge["source"], edge["target"]) for edge in data["edges"]}
    assert parsed["skill:refund-duplicate-charge"]["tool:create_refund"]["type"] == "DEPENDS_ON"
    assert '(["refund-duplicate-charge"])' in graph("refund-duplicate-charge", "--format", "mermaid").out
    assert "used with\n└─ skill:reply-to-customer" in graph("refund-duplicate-charge").out
    assert "tool:list_charges needs tool:find_customer" in graph().out


def test_a_misspelt_name_gets_a_suggestion(graph):
    assert "Did you mean create_refund" in graph("create_refnud").err


def test_names_stay_text_in_the_exports(make_engine):
    name = 'a"] --> x\n<b>&\x01\uffff|'
    whole = graphs.dependency_graph(make_engine(tools({name: ["b"], "b": []})).catalog)

    assert graphs.mermaid(whole).splitlines()[1] == '  n0["a#34;#93; --#62; x#10;#60;b#62;#38;#1;#65535;#124;"]'
    assert list(nx.parse_graphml(graphs.graphml(whole)).edges) == [('tool:a"] --> x\n<b>&|', "tool:b")]


@pytest.mark.parametrize("seed", range(5))
def test_no_boxes_overlap_and_no_arrow_points_left(make_engine, seed):
    rng, names = random.Random(seed), [f"t{number}" for number in range(30)]
    engine = make_engine(tools({name: rng.sample(names, rng.randint(0, 2)) for name in names}))

    drawing = draw(graphs.dependency_graph(engine.catalog))

    assert len(drawing.lines) == len(list(engine.catalog.edges()))
    assert all(line.source.column <= line.target.column for line in drawing.lines)
    assert all(
        a is b or a.column != b.column or abs(a.row - b.row) > 0.99 for a in drawing.boxes for b in drawing.boxes
    )
