"""The two retrievers that one would write first. Both index a capability's name and description."""

import contextlib
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from discovery.capability import CapabilityDescriptor
from discovery.errors import ModelError
from discovery.evaluation.metrics import DEPTH

Retriever = Callable[[str], list[str]]
"""From a request to the ids of its top hits, best first."""

BASELINE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_WORD_BREAK = re.compile(r"[-_./]+|(?<=[a-z0-9])(?=[A-Z])")


def plain_text(capability: CapabilityDescriptor) -> str:
    """The name, split into words, and the description."""
    return f"{_WORD_BREAK.sub(' ', capability.name)}: {capability.description}"


def bm25_baseline(capabilities: Sequence[CapabilityDescriptor]) -> Retriever:
    """BM25 as bm25s ships it, with its English stop words and a stemmer."""
    import bm25s
    import Stemmer

    stemmer = Stemmer.Stemmer("english")

    def words(texts: list[str]) -> list[list[str]]:
        return list(bm25s.tokenize(texts, stemmer=stemmer, return_ids=False, show_progress=False))

    index = bm25s.BM25()
    # bm25s can't index a corpus without words, so an empty text counts as the empty word.
    index.index([text or [""] for text in words([plain_text(item) for item in capabilities])], show_progress=False)

    def search(query: str) -> list[str]:
        scores = index.get_scores_from_ids(index.get_tokens_ids(words([query])[0]))
        return [capabilities[row].id for row in np.argsort(-scores, kind="stable")[:DEPTH] if scores[row] > 0]

    return search


def dense_baseline(capabilities: Sequence[CapabilityDescriptor], model: str = BASELINE_MODEL) -> Retriever:
    """Cosine similarity, by sentence-transformers and a flat FAISS index."""
    import faiss

    encoder = load_model(model)
    vectors = encoder.encode_document([plain_text(item) for item in capabilities], normalize_embeddings=True)
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)

    def search(query: str) -> list[str]:
        _, rows = index.search(encoder.encode_query([query], normalize_embeddings=True), min(DEPTH, index.ntotal))
        return [capabilities[row].id for row in rows[0]]

    return search


@cache
def load_model(model: str) -> Any:
    """A sentence-transformers model, from the local cache if it is there."""
    from sentence_transformers import SentenceTransformer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    with contextlib.suppress(OSError):
        return SentenceTransformer(model, device="cpu", local_files_only=True)
    try:
        return SentenceTransformer(model, device="cpu")
    except OSError as error:
        raise ModelError(f"The dense baseline can't load {model}. Go online once, or pass --no-baselines.") from error
