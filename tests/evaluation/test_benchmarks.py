import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import datasets, folders, report, results, retrieval
from benchmarks.download.upstream import Upstream
from benchmarks.results import Results, Table

SKILLS = {
    "bread": "Knead flour, yeast and water into dough for a sourdough loaf.",
    "trip": "Choose flights, hotels and trains for a holiday abroad.",
    "garden": "Plan when to sow, water and harvest vegetables.",
}
QUERIES = {
    "home": [
        {"query": "knead dough for a sourdough loaf", "relevant": ["x:bread"]},
        {"query": "flights and hotels for a holiday", "relevant": ["x:trip"]},
        {"query": "this one is for tuning", "relevant": ["x:garden"], "split": "dev"},
        {"query": "sort a list in Python", "relevant": []},
    ],
    "chat": [{"query": "thank you", "relevant": []}],
    "near": [
        {"query": "knead dough for a sourdough loaf", "relevant": [], "irrelevant": [id]}
        for id in ("x:bread", "x:trip")
    ],
}


@pytest.fixture
def data(tmp_path):
    def write(path, rows):
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))

    for name, queries in QUERIES.items():
        (tmp_path / name).mkdir()
        write(tmp_path / name / "queries.jsonl", ({"id": str(n), "split": "test"} | q for n, q in enumerate(queries)))
        if name != "home":
            (tmp_path / name / "CORPUS").write_text("home\n")
    skills = ({"id": f"x:{n}", "kind": "skill", "name": n, "description": d, "stars": 3} for n, d in SKILLS.items())
    write(tmp_path / "home" / "corpus.jsonl", skills)
    return tmp_path


def test_any_folder_is_measured_and_leaves_the_stored_results_alone(data, monkeypatch, capsys):
    monkeypatch.setattr(results, "RESULTS", data / "results")
    monkeypatch.setattr(sys, "argv", ["retrieval", str(data)])

    retrieval.main()

    printed = capsys.readouterr().out
    for system in ("discovery", *retrieval.BASELINES):
        assert f"| home | {system} | 2 | 1.000 | 1.000 | 1.000 | 1.000 | 1.000 |" in printed
    assert "| small talk | chat | 1 |" in printed
    assert "| needs nothing | home | 1 |" in printed
    assert "| look-alike not first | near | 2 | 0.500 |" in printed
    assert "| look-alike not shown | near | 2 | 0.500 |" in printed
    assert not (data / "results").exists()


def test_a_label_that_is_not_in_the_corpus_stops_the_run(data):
    (data / "chat" / "queries.jsonl").write_text('{"id": "1", "query": "dough", "relevant": ["x:Bread"]}')

    with pytest.raises(SystemExit, match="x:Bread"):
        datasets.load_all(data)


def test_the_command_on_folders_gives_the_figures_of_the_benchmark(data):
    rows = folders.measure(datasets.load(data, "home")).rows

    assert ["mrr", 1, 1] in rows
    assert all(benchmark == command for _, benchmark, command in rows)


def test_the_page_shows_losses_and_takes_in_any_result(tmp_path):
    def stored(title, columns, *rows):
        return Results("2030-01-01", "a processor", [Table(title, "", columns, rows)])

    ours = (["a", "discovery", 9, *[0.5] * 5, 1.0, 0.1, 0.1], ["b", "discovery", 9, *[0.9] * 5, 1.0, 0.1, 0.1])
    theirs = [["a", "Peer", "default", 0.4, 0.4, 2.0], ["a", "Peer", "helped", 0.7, 0.7, None]]
    theirs += [["b", "Peer", "default", 0.85, 0.85, 2.0]]
    every = {
        "novel": stored("Something new", ["Count"], [1234]),
        "peers": stored("Peers", ["Set", "System", "Option", "nDCG@10", "Recall@5", "p50 ms"], *theirs),
        "retrieval": stored(retrieval.RANKING, retrieval.RANKING_COLUMNS, *ours),
    }

    report.write(every, tmp_path)

    page = (tmp_path / "benchmarks.md").read_text()
    assert "| Peer | 2 | 0.625 | 0.775 |" in page
    assert "| a | 0.500 | 0.700 | Peer, helped | -0.200 | **behind** |" in page
    assert "| b | 0.900 | 0.850 | Peer | 0.050 | ahead, within our interval |" in page
    assert page.index("## Peers") < page.index("## Novel") < page.index("| 1,234 |")
    assert {path.name for path in (tmp_path / "plots").iterdir()} == {"overview.svg", "sets.svg"}


def test_the_published_page_is_that_of_the_stored_results():
    page, figures = report.build(results.load_every())

    assert (report.DOCS / "benchmarks.md").read_text(encoding="utf-8") == page, "Run `python -m benchmarks.report`."
    assert all((report.DOCS / "plots" / name).exists() for name in figures)


def test_a_download_reads_the_pinned_commit_and_not_the_latest(tmp_path):
    def git(*arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.check_output(command, text=True).strip()

    git("init", "--quiet")
    for text in ("pinned", "latest"):
        Path("file").write_text(text)
        git("add", "file")
        git("commit", "--quiet", "-m", text)
    commit, here = git("rev-parse", "HEAD~"), Path.cwd()
    from_clone = Upstream(tmp_path / "unused", [here], host=str(tmp_path))
    fetched = Upstream(tmp_path / "cache", host=here.parent.as_uri())

    assert [upstream(here.name, commit).text("file") for upstream in (from_clone, fetched)] == ["pinned", "pinned"]
    assert not (tmp_path / "unused").exists()
