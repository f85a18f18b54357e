"""The encoder, the vectors, BM25, the links, and their files on disk."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reads this when it is imported.
