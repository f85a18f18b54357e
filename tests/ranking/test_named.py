import pytest

from discovery import CapabilityDescriptor


@pytest.fixture
def engine(make_engine):
    def item(name, description="", kind="tool", **fields):
        return CapabilityDescriptor(kind=kind, name=name, description=description, **fields)

    return make_engine(
        [
            item("get_issue", server="github"),
            item("get_issue", server="jira"),
            item("issue_reader", "Get an issue, read an issue, get any issue's comments."),
            item("list-files"),
            item("report-pdf"),
            item("email"),
            item("time", "Tells the hour."),
            item("grep"),
            item("review", kind="skill"),
            item("Data Cleaning", kind="skill"),
            item("book_table", "Book a table at a restaurant for some time."),
        ]
    )


@pytest.mark.parametrize(
    ("request_", "ids"),
    [
        ("get_issue", ["tool:github/get_issue", "tool:jira/get_issue"]),
        ("book a table, then call mcp__jira__get_issue.", ["tool:jira/get_issue"]),
        ("try github/get_issue and `listFiles()`", ["tool:github/get_issue", "tool:list-files"]),
        ("/review the restaurant", ["skill:review"]),
        ("book a table with $review please", ["skill:review"]),
        ("use grep and time on the restaurant", ["tool:grep", "tool:time"]),
        ("book a table through the email tool", ["tool:email"]),
        ("grep, time, email", ["tool:grep", "tool:time", "tool:email"]),
        ("data cleaning", ["skill:Data Cleaning"]),
        ("book a table and use the Data Cleaning skill", ["skill:Data Cleaning"]),
        ("load skill:review", ["skill:review"]),
        ("请用list-files看看", ["tool:list-files"]),
        ("book a table for the time that the review gave", []),
        ("e-mail me report.pdf from /srv/time/grep for $TIME", []),
    ],
)
def test_what_a_request_names_comes_first(engine, request_, ids):
    hits = engine.search(request_)

    assert [hit.capability.id for hit in hits if hit.named] == ids == [hit.capability.id for hit in hits[: len(ids)]]
    assert set(ids) <= set(engine.discover(request_).ids)


def test_a_name_does_not_get_past_a_filter_or_a_view(engine):
    assert [hit.capability.kind for hit in engine.search("use grep", kind="skill")] == ["skill", "skill"]
    assert "tool:grep" not in [hit.capability.id for hit in engine.view(deny=["grep"]).search("grep")]
