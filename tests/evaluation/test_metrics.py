import random

import pytest
import pytrec_eval

from discovery.evaluation.metrics import METRICS, average_precision, estimate, estimate_share

TREC_NAMES = {
    "ndcg@10": "ndcg_cut_10",
    "recall@5": "recall_5",
    "recall@10": "recall_10",
    "mrr": "recip_rank",
    "map@10": "map_cut_10",
}


@pytest.mark.parametrize("name", METRICS)
def test_each_metric_agrees_with_trec_eval(name):
    rng, ids = random.Random(0), [f"d{number}" for number in range(25)]
    most_labels = 10 if name == "map@10" else 14
    labels = {f"q{number}": rng.sample(ids, rng.randint(1, most_labels)) for number in range(300)}
    rankings = {query: rng.sample(ids, rng.randint(1, 10)) for query in labels}
    judge = pytrec_eval.RelevanceEvaluator(
        {query: dict.fromkeys(relevant, 1) for query, relevant in labels.items()}, {TREC_NAMES[name]}
    )

    expected = judge.evaluate({query: {id: -n for n, id in enumerate(ids)} for query, ids in rankings.items()})

    for query, ranked in rankings.items():
        assert METRICS[name](ranked, labels[query]) == pytest.approx(expected[query][TREC_NAMES[name]])


def test_a_perfect_top_ten_has_full_precision_however_many_labels_there_are():
    ids = [str(number) for number in range(15)]

    assert average_precision(ids, ids) == 1


@pytest.mark.parametrize("name", METRICS)
def test_repeating_a_hit_earns_nothing(name):
    assert METRICS[name](["a", "a", "a"], ["a", "b"]) == METRICS[name](["a"], ["a", "b"])


def test_ten_right_answers_do_not_claim_certainty():
    assert estimate_share([1.0] * 10) == pytest.approx((1, 0.7225, 1), abs=1e-3)


def test_the_interval_covers_the_true_mean_about_95_times_in_100():
    rng = random.Random(0)
    intervals = [estimate([rng.choice([0, 0.5, 1]) for _ in range(100)]) for _ in range(200)]

    assert 180 <= sum(low <= 0.5 <= high for _, low, high in intervals) <= 198
