import pytest

from discovery.context.tokens import count_tokens


def test_a_small_catalog_is_listed_by_name(make_engine, tool, skill):
    catalog = [tool("b", server="crm"), tool("a", category="CRM"), skill("c", source="team"), skill("d")]

    assert make_engine(catalog).discover("").overview == (
        "<discoverable>\nSkills and tools that discover_capabilities can find:\n"
        "- CRM: a, b\n- skills: d\n- team: c\n</discoverable>\n"
    )


def test_a_large_group_is_described_by_the_words_in_its_names(make_engine, tool):
    tools = [tool(f"get_{noun}_{n}", server="github") for noun in ("issue", "branch") for n in range(300)]

    assert "- github (600): branch, issue, …\n" in make_engine(tools).discover("").overview


@pytest.mark.parametrize("groups", [1, 30, 1500])
def test_the_overview_keeps_to_its_share(make_engine, tool, groups):
    engine = make_engine([tool(f"tool_{n}", server=f"server{n % groups}") for n in range(1500)])

    for budget in 150, 250, 1000, 3000, 8000:
        assert 0 < count_tokens(engine.discover("", budget=budget).overview) <= budget // 10
    assert "server0" in engine.discover("").overview
    assert engine.discover("", overview_tokens=0).overview == ""


def test_the_overview_depends_only_on_the_catalog_and_the_budget(make_engine, tool):
    tools = [tool(f"tool_{n}", server=f"server{n % 7}") for n in range(200)]
    engine = make_engine(tools)

    results = [engine.discover("tool_3"), engine.discover("hi", kind="skill"), make_engine(tools[::-1]).discover("")]

    assert len({result.overview for result in results}) == 1


def test_a_view_has_its_own_overview(make_engine, tool):
    engine = make_engine([tool("open", server="public"), tool("secret", server="payroll")])

    assert "payroll" in engine.discover("").overview
    assert "payroll" not in engine.view(allow=["open"]).discover("").overview
