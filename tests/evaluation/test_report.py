import pytest
import pytrec_eval

from discovery import CapabilityDescriptor
from discovery.errors import InputError
from discovery.evaluation import compare, evaluate, read_saved, trec_files

FOUND = {"query": "knead flour and yeast into dough for a sourdough loaf", "relevant": ["bake-bread"]}
MISSED = {"query": "forecast rain, wind and temperature for Lima", "relevant": ["plan-trip"]}
WRONG = {"query": "choose flights, hotels and trains for a holiday abroad", "relevant": []}

SAVED_IN_FORMAT_1 = """{"format": 1, "capabilities": 6, "unseen": 0, "budget": 3000, "requests": {"need something": 1},
"runs": {"discovery": {"figures": {"recall@5": [1.0, 0.2, 1.0]}, "p50_ms": 1.5, "p95_ms": 1.5, "outcomes": [
 {"request": {"id": "q1", "query": "forecast rain, wind and temperature for Lima", "relevant": ["skill:plan-trip"],
  "irrelevant": [], "history": []},
  "ranked": ["skill:plan-trip"], "shown": ["skill:plan-trip"], "tokens": 80, "milliseconds": 1.5}]}},
"curve": [{"budget": 3000, "recall": 1.0, "tokens": 80.0}],
"misses": [], "never_shown": {}, "findings": [], "gaps": []}"""


def test_the_figures_count_what_the_labels_say(engine):
    report = evaluate(engine, [FOUND, MISSED, WRONG, {"query": "unlabelled"}], baselines=False)

    assert report.requests == {"need something": 2, "need nothing": 1, "no label": 1}
    assert (report.figure("needed-shown"), report.figure("false-triggers")) == (0.5, 1)
    assert report.never_shown == {"skill:plan-trip": 1}


def test_each_miss_says_what_won_and_what_to_change(engine):
    missed, wrong = evaluate(engine, [FOUND, MISSED, WRONG], baselines=False).misses

    assert (missed.kind, missed.capability) == ("missed", "skill:plan-trip")
    assert "First is tool:sky/get_weather" in missed.cause
    assert "forecast, rain, wind" in missed.advice
    assert (wrong.kind, wrong.capability) == ("false trigger", "skill:plan-trip")
    assert "flights, hotels" in wrong.advice


def test_a_missed_prerequisite_points_to_what_needs_it(engine):
    report = evaluate(engine, {**MISSED, "relevant": ["refund", "list_charges"]}, baselines=False)

    assert report.misses[1].cause == "It comes with skill:refund, which was missed too."


def test_a_miss_for_want_of_budget_says_so_and_the_curve_shows_the_cure(engine):
    report = evaluate(engine, FOUND, budget=5, baselines=False)

    assert report.misses[0].advice == "Raise the budget."
    assert (report.curve[0].budget, report.curve[0].recall, report.curve[-1].recall) == (5, 0, 1)
    assert all(point.tokens <= point.budget for point in report.curve)


def test_an_unavailable_skill_is_counted_and_explained(make_engine, write_skill, tmp_path, shop):
    write_skill(tmp_path, "deploy", "Ship it.", metadata={"openclaw": {"requires": {"bins": ["no-such-program"]}}})

    report = evaluate(make_engine([tmp_path, *shop]), {"query": "ship", "relevant": "deploy"}, baselines=False)

    assert report.unseen == 1
    assert "no-such-program" in report.misses[0].cause


def test_without_labels_it_finds_twins_and_thin_descriptions(make_engine, shop):
    twin = CapabilityDescriptor(kind="skill", name="bread-bake", description=shop[1].description)
    thin = CapabilityDescriptor(kind="skill", name="pdf", description="PDF helper.")

    report = evaluate(make_engine([*shop, twin, thin]))

    assert [(finding.kind, finding.capabilities) for finding in report.findings] == [
        ("near-duplicate", ["skill:bake-bread", "skill:bread-bake"]),
        ("thin", ["skill:pdf"]),
    ]
    with pytest.raises(InputError, match="none has a `relevant` label"):
        report.figure("recall@5")


def test_unserved_requests_are_grouped_by_subject(make_engine, example):
    guitar = [
        "Fingering for barre chords on a guitar",
        "Which guitar chords should I learn first?",
        "Strumming patterns for acoustic guitar chords",
    ]
    tomatoes = ["When should tomato seedlings be planted outdoors?", "My tomato plants have yellow leaves"]
    others = ["A customer was charged twice, refund the duplicate", "Thanks, have a nice day!"]

    report = evaluate(make_engine([example], model=None), [{"query": each} for each in tomatoes + others + guitar])

    assert [set(gap.queries) for gap in report.gaps] == [set(guitar), set(tomatoes)]
    assert report.gaps[0].words[0] == "guitar"


def test_trec_eval_gets_our_figures_from_the_files_of_every_system(engine):
    report = evaluate(engine, [FOUND, {**MISSED, "id": "has spaces", "relevant": ["plan-trip", "get_weather"]}, WRONG])

    files = trec_files(report)

    assert list(report.runs) == ["discovery", "bm25", "dense"]
    judge = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(files["qrels.txt"].splitlines()), {"ndcg_cut_10"})
    for system, run in report.runs.items():
        scores = judge.evaluate(pytrec_eval.parse_run(files[f"{system}.run"].splitlines())).values()
        assert sum(each["ndcg_cut_10"] for each in scores) / 2 == pytest.approx(run.figures["ndcg@10"].mean)
        assert run.figures["mrr"].mean == 1


def test_a_run_saved_in_the_first_format_is_still_compared(engine, tmp_path):
    (tmp_path / "run.json").write_text(SAVED_IN_FORMAT_1)

    comparison = compare(evaluate(engine, [FOUND, MISSED], baselines=False), read_saved(tmp_path / "run.json"))

    assert comparison.requests == 1
    assert comparison.changes["needed-shown"].mean == -1
    assert "needed-shown" in comparison.worse[MISSED["query"]]
    assert comparison.failures()
    assert not comparison.failures(tolerance=1)


@pytest.mark.parametrize("content", ["", "[]", '{"format": 99, "runs": {}}', '{"format": 1, "runs": {}}'])
def test_a_file_that_is_no_saved_run_is_refused(tmp_path, content):
    (tmp_path / "run.json").write_text(content)

    with pytest.raises(InputError, match="discovery eval --save"):
        read_saved(tmp_path / "run.json")
