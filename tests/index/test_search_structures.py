import random

import bm25s
import numpy as np
import pytest

from discovery.index.arrays import unit
from discovery.index.dense import Dense, dense_arrays
from discovery.index.language import is_foreign
from discovery.index.postings import Postings, keys_of, postings_of
from discovery.index.text import terms
from discovery.index.texts import offered


def test_term_weights_match_the_bm25s_library():
    chance, vocabulary = random.Random(0), [f"word{letter}" for letter in "bcdfghkmnp"]
    texts = [chance.choices(vocabulary, k=chance.randint(1, 30)) for _ in range(40)]
    reference = bm25s.BM25(k1=1.2, b=0.75)
    reference.index(texts, show_progress=False)
    postings = Postings.of(postings_of(" ".join(text)) for text in texts)
    for word in vocabulary:
        matches, expected = postings.match(keys_of(word)), reference.get_scores([word])
        found = np.bincount(matches.rows, matches.weights, len(texts))

        np.testing.assert_allclose(found / found.max(), expected / expected.max(), atol=1e-5)


def test_identifiers_are_split_and_stemmed():
    assert terms("getInvoices_PDF") == ["getinvoic", "get", "invoic", "pdf"]
    assert terms("ＡＰＩ 請求書") == ["api", "請求", "求書"]


@pytest.mark.parametrize(
    ("description", "kept"),
    [
        ("Fill in forms. Not for scanned pages.", "Fill in forms."),
        ("Fill in forms. Do NOT use when the file is a scan, e.g. a fax. Signs too.", "Signs too."),
        ("Fill in forms, but don't use it for scanned pages", "Fill in forms"),
        ("Find out why a page does not load.", "does not load"),
    ],
)
def test_what_a_description_rules_out_is_not_indexed(description, kept):
    assert kept in offered(description)
    assert "scan" not in offered(description)


@pytest.mark.parametrize(
    "text", ["帮我退款", "請求書を探して", "найди счёт", "Wie ist das Wetter?", "busca un vuelo a Lima"]
)
def test_other_languages_are_told(text):
    assert is_foreign(text)


@pytest.mark.parametrize(
    "text", ["", "git rebase", "flights to Los Angeles", "translate 你好 to English for me", "the café menu"]
)
def test_english_is_not_foreign(text):
    assert not is_foreign(text)


@pytest.mark.parametrize("size", [300, 9000])
@pytest.mark.parametrize("share", [1, 0.5, 0.02])
def test_filters_stay_exact_with_either_index(size, share):
    chance = np.random.default_rng(0)
    vectors = unit(chance.normal(size=(size, 32)).astype(np.float32))
    profile = {"examples": vectors[:1], "scale": np.array([0.0, 0.5])}
    dense = Dense(None, dense_arrays(vectors.view(np.uint8), profile, {}))
    allowed, queries = chance.random(size) < share, unit(vectors[:20] + vectors[20:40])
    exact = np.argsort(-np.where(allowed, queries @ vectors.T, -2))[:, : min(5, allowed.sum())]
    found = dense.nearest(queries, 24, allowed)

    assert ("coded" in dense.arrays) == (size > 8000)
    assert allowed[found[found >= 0]].all()
    assert np.mean([np.isin(want, got).mean() for want, got in zip(exact, found, strict=True)]) >= 0.99
