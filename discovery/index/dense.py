"""A catalog's vectors under one model, searched with FAISS."""

from collections.abc import Mapping
from typing import Any

import faiss
import numpy as np

from discovery.index.arrays import Array, Floats, Mask, Rows
from discovery.index.model import Model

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
        self.vectors: Floats = arrays["vectors"]
        self._coded: Any = faiss.deserialize_index(arrays["coded"]) if "coded" in arrays else None
        self._flat: Any = None
        if self._coded is None:
            self._flat = faiss.IndexFlatIP(self.vectors.shape[1])
            self._flat.add(self.vectors)

    def nearest(self, queries: Floats, k: int, allowed: Mask) -> Rows:
        """For each query, the `k` allowed rows that are closest to it, or all of them. -1 pads a short list."""
        count = int(np.count_nonzero(allowed))
        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)  # Waking a thread costs more than these searches do.
        try:
            if count < len(allowed) and count <= max(_EXACT_FILTER_UP_TO, k * _OVERSAMPLING):
                return self._closest_of(queries, np.flatnonzero(allowed), k)
            bits = np.packbits(allowed, bitorder="little")
            only = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bits)) if count < len(allowed) else None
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


def dense_arrays(vectors: Floats, old: Mapping[str, Array]) -> dict[str, Array]:
    """The vectors, with the FAISS index that their number calls for."""
    size, width = vectors.shape
    if size <= _EXACT_UP_TO:
        return {"vectors": vectors}
    if "coded" in old and len(old["vectors"]) > size / 2:
        index = faiss.deserialize_index(old["coded"])  # Its codebooks still fit.
        index.reset()
    else:
        index = faiss.IndexPQFastScan(width, width if width % 2 else width // 2, 4, faiss.METRIC_INNER_PRODUCT)
        index.train(np.ascontiguousarray(vectors[:: size // _TRAINING_SAMPLE]))
    index.add(vectors)
    return {"vectors": vectors, "coded": faiss.serialize_index(index)}
