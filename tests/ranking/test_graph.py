import pytest

from discovery import CapabilityDescriptor, Config, Engine


def item(name, description="", kind="tool", **fields):
    return CapabilityDescriptor(kind=kind, name=name, description=description, **fields)


def takes(*names):
    return {"properties": {name: {} for name in names}, "required": list(names)}


def whys(hits):
    return {hit.capability.name: hit.why for hit in hits}


FILLER = [item(f"filler{n}", f"Unrelated thing {n}.") for n in range(30)]


def test_prerequisites_come_transitively_and_after_the_best_match(make_engine, names):
    chain = [item(f"step{n}", depends_on=[f"step{(n + 1) % 6}"]) for n in range(6)]
    engine = make_engine([*FILLER, *chain, item("bake", "Bake bread.", depends_on=["step0"])])

    assert set(names(engine.discover("bake bread"))) >= {"bake", *(step.name for step in chain)}
    assert names(engine.search("bake bread"))[:2] == ["bake", "step0"]
    assert whys(engine.search("bake bread"))["step3"] == "needed by step2 (declared)"


@pytest.mark.parametrize("spelling", ["web-search", "web_search", "webSearch", "tool:web_search"])
def test_a_dependency_resolves_in_any_spelling(make_engine, spelling):
    engine = make_engine([item("web_search"), item("research", kind="skill", depends_on=[spelling])])

    assert engine.catalog.prerequisites("skill:research").ids == ["tool:web_search"]


def test_a_clique_cannot_outrank_the_match_and_a_chain_stays_linear(make_engine, names):
    members = [f"member{n}" for n in range(40)]
    clique = [item(name, "Something about bread.", depends_on=members) for name in members]
    chain = make_engine([item(f"link{n}", depends_on=[f"link{n + 1}"]) for n in range(600)])

    assert (
        names(make_engine([*clique, item("bake", "Bake sourdough bread.")]).search("bake sourdough bread"))[0] == "bake"
    )
    assert len(chain.catalog.snapshot.arrays["steps"]) <= 65 * 600


def test_filters_and_views_bind_what_the_graph_brings(make_engine, names):
    engine = make_engine(
        [
            item("bake", "Bake bread.", kind="skill", depends_on=["secret_oven"]),
            item("secret_oven", depends_on=["power"]),
            item("power"),
        ]
    )

    assert names(engine.discover("bake bread", kind="skill")) == ["bake"]
    assert "secret" not in str(whys(engine.view(deny=["secret_oven"]).search("bake bread")))


def test_a_skill_rises_with_its_tool(make_engine, names):
    skills = [item("a-plain", kind="skill"), item("b-linked", kind="skill", depends_on=["oven"])]
    hits = make_engine([*FILLER, *skills, item("oven", "Bake bread.")]).search("bake bread")

    assert names(hits)[:2] == ["oven", "b-linked"]
    assert hits[1].why == "uses oven (declared)"


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        ({"input_schema": takes("customerId")}, item("search_customers"), "yields customerId"),
        ({"input_schema": takes("id")}, item("find_invoice_by_email"), "yields id"),
        ({"input_schema": takes("token")}, item("login", output_schema=takes("token")), "yields token"),
        ({"input_schema": takes("zipcode")}, item("get_zipcode", output_schema=takes("zipcode")), "yields zipcode"),
        ({"kind": "skill", "content": "First call `open_ledger`."}, item("open_ledger"), "called in its body"),
        (
            {"kind": "skill", "content": "Run mcp__books__open_ledger now"},
            item("open_ledger", server="books"),
            "called in its body",
        ),
        (
            {"kind": "skill", "content": "Follow the tax-rules skill."},
            item("tax-rules", kind="skill"),
            "named in its body",
        ),
    ],
)
def test_an_undeclared_edge_is_inferred_with_its_reason(make_engine, names, source, target, reason):
    engine = make_engine([*FILLER, item("void_invoice", "Cancel a bill.", **source), target])

    assert [edge[1:] for edge in engine.catalog.edges()] == [(target.id, "DEPENDS_ON", reason)]
    assert f"needed by void_invoice ({reason})" in whys(engine.search("cancel a bill"))[target.name]
    assert target.name in names(engine.discover("cancel a bill"))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ({"input_schema": takes("customer_id"), "server": "billing"}, item("search_customers", server="crm")),
        ({"input_schema": takes("message")}, item("ping", output_schema=takes("message"))),
        ({"kind": "skill", "content": "Then search the `search` of a search."}, item("search")),
        ({"kind": "skill", "content": "For VAT, use `tax-rules` instead."}, item("tax-rules", kind="skill")),
    ],
)
def test_a_coincidence_is_no_edge(make_engine, source, target):
    assert list(make_engine([item("void_invoice", **source), target]).catalog.edges()) == []


def test_a_preset_composes_its_members(word_encoder):
    config = Config(sources=(*FILLER, item("bake", "Bake bread."), item("wash")), presets={"kitchen": ["bake", "wash"]})
    engine = Engine.from_config(config, model=word_encoder())

    assert {edge.type for edge in engine.catalog.edges()} == {"COMPOSED_WITH"}
    assert engine.search("bake bread")[1].why == "goes with bake (preset kitchen)"
