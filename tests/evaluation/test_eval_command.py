import json
from pathlib import Path

import pytest

BREAD = "Knead flour, yeast and water into dough for a sourdough loaf."


@pytest.fixture
def run(cli, write_skill):
    write_skill("skills", "first", BREAD)
    write_skill("skills", "second", "Choose flights, hotels and trains for a holiday abroad.")
    Path("requests.csv").write_text("query,relevant\nknead dough for a sourdough loaf,first\n")
    return lambda *options: cli("eval", "requests.csv", "--from", "skills", "--no-baselines", *options)


def test_it_prints_figures_with_intervals(run):
    result = run()

    assert result.code == 0
    assert "Requests: 1 (1 need something)" in result.out
    assert "recall@5      1.000 (0.21-1.00)" in result.out


def test_json_is_all_that_stdout_holds(run):
    printed = json.loads(run("--json", "--html", "out/page.html", "--trec", "out").out)

    assert (printed["runs"]["discovery"]["figures"]["mrr"][0], printed["failures"]) == (1, [])
    assert {path.name for path in Path("out").iterdir()} == {"page.html", "qrels.txt", "discovery.run"}


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (["--fail-under", "1"], 0, ""),
        (["--fail-under", "Recall@5=90%"], 0, ""),
        (["--fail-under", "needed-shown=0.5", "--budget", "0"], 1, "needed-shown is 0.000, under 0.5"),
        (["--fail-over", "tokens=1"], 1, "over 1"),
        (["--fail-over", "0.1"], 1, "don't measure 'false-triggers'"),
        (["--fail-under", "recal@5=0.5"], 1, "Did you mean 'recall@5'"),
        (["--fail-under", "90"], 1, "can never be 90"),
        (["--fail-under", "nan"], 1, "can never be nan"),
        (["--fail-under", "0,9"], 1, "is not a limit"),
        (["--html", "skills"], 1, "cannot be written"),
    ],
)
def test_limits_make_it_a_check(run, options, code, message):
    result = run(*options)

    assert result.code == code
    assert message in result.err


def test_a_worse_description_fails_the_comparison_and_keeps_the_saved_run(run, write_skill):
    run("--save", "run.json")
    assert run("--compare", "run.json").code == 0
    saved = Path("run.json").read_text()
    write_skill("skills", "first", "Helps with things.")
    write_skill("skills", "second", BREAD)

    result = run("--compare", "run.json", "--save", "run.json")

    assert result.code == 1
    assert "mrr is worse than in the saved run by 0.500" in result.err
    assert '"knead dough for a sourdough loaf": ndcg@10' in result.out
    assert Path("run.json").read_text() == saved


def test_the_requests_are_never_overwritten(run):
    assert run("--save", "requests.csv").code == 1
    assert Path("requests.csv").read_text().startswith("query,relevant")


def test_catalog_text_cannot_drive_the_terminal(run, write_skill):
    write_skill("skills", "third", "\x1b[2J")

    result = run()

    assert "skill:third" in result.out
    assert "\x1b" not in result.out
