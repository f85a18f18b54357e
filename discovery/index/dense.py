"""A catalog's vectors under one model, searched with FAISS."""

from collections.abc import Mapping
from typing import Any

import faiss
import numpy as np

from discovery.index.arrays import Array, Floats, Mask, Rows
from discovery.index.model import Model
from discovery.index.words import KEPT

PROFILE = ("examples", "scale", "centre")
"""The model's profile is stored with the vectors, so that a restart asks the model for nothing."""

_EXACT_UP_TO = 8_000
"""Above this many vectors, a scan of 4-bit codes finds the candidates, and their exact vectors score them."""
_TRAINING_SAMPLE = 8_000
_OVERSAMPLING = 4
_EXACT_FILTER_UP_TO = 2_000


class Dense:
    """Reads the arrays that `dense_arrays` made."""

    def __init__(self, model: Model, arrays: Mapping[str, Array]) -> None:
        self.model = model
        self.arrays = arrays
        self.vectors, self.words = _split(arrays["records"], arrays)
        self.unrelated, matching = arrays["scale"].tolist()
        """The model's usual cosine between texts that have nothing in common."""
        self._range = max(matching - self.unrelated, 0.01)
        self._coded: Any = faiss.deserialize_index(arrays["coded"]) if "coded" in arrays else None
        self._flat: Any = None
        if self._coded is None:
            self._flat = faiss.IndexFlatIP(self.vectors.shape[1])
            self._flat.add(np.ascontiguousarray(self.vectors))

    def scaled(self, cosines: Any) -> Any:
        """Cosines on a scale that all models share: 0 for unrelated texts, and 1 for a request and its match."""
        return (cosines - self.unrelated) / self._range

    def unscaled(self, likeness: Any) -> Any:
        """The cosines that `scaled` would turn into these values."""
        return likeness * self._range + self.unrelated

    def nearest(self, queries: Floats, k: int, allowed: Mask) -> Rows:
        """For each query, the `k` allowed rows that are closest to it, or all of them. -1 pads a short list."""
        count = int(np.count_nonzero(allowed))
        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)  # Waking a thread costs more than these searches do.
        try:
            if count < len(allowed) and count <= max(_EXACT_FILTER_UP_TO, k * _OVERSAMPLING):
                return self._closest_of(queries, np.flatnonzero(allowed), k)
            only = None
            if count < len(allowed):
                bits = np.packbits(allowed, bitorder="little")
                only = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bits))
            if self._coded is None:
                rows: Rows = self._flat.search(queries, min(k, count), params=only)[1]
                return rows
            rough = np.unique(self._coded.search(queries, k * _OVERSAMPLING, params=only)[1])
            return self._closest_of(queries, rough[rough >= 0], k)
        finally:
            faiss.omp_set_num_threads(threads)

    def _closest_of(self, queries: Floats, rows: Rows, k: int) -> Rows:
        closest: Rows = rows[faiss.knn(queries, self.vectors[rows], min(k, len(rows)), faiss.METRIC_INNER_PRODUCT)[1]]
        return closest


def record_size(profile: Mapping[str, Array]) -> int:
    """How many bytes `Model.records` gives for a text."""
    width: int = profile["examples"].shape[1]
    return 4 * width + (KEPT * (1 + -(-width // 8)) if "centre" in profile else 0)


def dense_arrays(records: Array, profile: Mapping[str, Array], old: Mapping[str, Array]) -> dict[str, Array]:
    """The records, with the FAISS index that their number calls for."""
    vectors, _ = _split(records, profile)
    size, width = vectors.shape
    arrays = {"records": records, "mean": vectors.sum(axis=0) / np.float32(max(size, 1)), **profile}
    if size <= _EXACT_UP_TO:
        return arrays
    if "coded" in old and len(old["records"]) > size / 2:
        index = faiss.deserialize_index(old["coded"])  # Its codebooks still fit.
        index.reset()
    else:
        index = faiss.IndexPQFastScan(width, width if width % 2 else width // 2, 4, faiss.METRIC_INNER_PRODUCT)
        index.train(np.ascontiguousarray(vectors[:: size // _TRAINING_SAMPLE]))
    index.add(np.ascontiguousarray(vectors))
    return arrays | {"coded": faiss.serialize_index(index)}


def _split(records: Array, profile: Mapping[str, Array]) -> tuple[Floats, Array]:
    end = 4 * profile["examples"].shape[1]
    return records[:, :end].view(np.float32), records[:, end:]
