"""Exports a sentence-transformers model to ONNX. It runs as its own process, so callers never import torch."""

import logging
import os
import sys
import threading
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from discovery.index.arrays import Floats
from discovery.index.encoder import FAILURE
from discovery.index.examples import PROBES
from discovery.index.onnx_model import GRAPH, MANIFEST, TOKENIZER, Manifest, OnnxModel, agree, fingerprint
from discovery.index.torch_model import TorchModel

_MAX_TOKENS = 512
_QUERIES = [request for request, _ in PROBES]
_DOCUMENTS = [*(text for _, text in PROBES), "Ünïcode, 中文 and CAPITALS", " ".join(text for _, text in PROBES[:10])]

_log = logging.getLogger(__name__)


class _Pipeline(torch.nn.Module):  # type: ignore[misc]
    """Every module of the model, pooling included, for one unpadded text."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Any) -> tuple[Any, Any]:
        transformer, *others = self.model
        features = transformer({"input_ids": ids})  # Without a mask, the graph is spared the nodes that apply one.
        features["attention_mask"] = torch.ones_like(ids)
        for module in others:
            features = module(features)
        return features["sentence_embedding"], features["token_embeddings"]


def export(name: str, folder: Path) -> None:
    """Leave in `folder` the fastest form of the model that reproduces its vectors on this processor."""
    original = TorchModel(name)
    manifest = Manifest(runtime="torch", fingerprint=f"torch:{folder.stem}")
    try:
        manifest = _export_onnx(original, folder) or manifest
    except OSError:  # A full disk is no reason to give up on ONNX for good.
        raise
    except Exception:  # Tracing fails in as many ways as there are architectures.
        _log.exception("%s can't be exported, and will run through sentence-transformers", name)
    if manifest.runtime == "torch":
        for path in folder.iterdir():
            path.unlink()
    (folder / MANIFEST).write_bytes(msgspec.json.encode(manifest))


def _export_onnx(original: TorchModel, folder: Path) -> Manifest | None:
    model = original.model
    expected = _vectors(original)
    tokenizer = model.tokenizer.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(min(model.max_seq_length or _MAX_TOKENS, _MAX_TOKENS))
    tokenizer.save(str(folder / TOKENIZER), pretty=False)
    full = folder / "full.onnx"
    model[0].auto_model.set_attn_implementation("eager")
    torch.onnx.export(
        _Pipeline(model).eval(),
        (torch.tensor([tokenizer.encode(_QUERIES[0]).ids]),),
        str(full),
        input_names=["ids"],
        output_names=["sentence", "tokens"],
        dynamic_axes={"ids": {1: "length"}, "tokens": {1: "length"}},
        opset_version=17,
        dynamo=False,
    )
    prompts = model.prompts
    default = prompts.get(model.default_prompt_name, "")
    manifest = Manifest(
        runtime="int8",
        query_prompt=prompts.get("query") or default,
        document_prompt=prompts.get("document") or prompts.get("passage") or prompts.get("corpus") or default,
        probe=expected[0].tolist(),
    )
    # Seven-bit weights: eight overflow the 16-bit accumulators of processors without VNNI.
    quantize_dynamic(full, folder / GRAPH, weight_type=QuantType.QInt8, per_channel=True, reduce_range=True)
    if not agree(_vectors(OnnxModel(folder, manifest)), expected):
        full.replace(folder / GRAPH)
        manifest = msgspec.structs.replace(manifest, runtime="fp32")
        if not agree(_vectors(OnnxModel(folder, manifest)), expected):
            return None
    full.unlink(missing_ok=True)
    mean_pooled = OnnxModel(folder, manifest).is_mean_pooled()
    return msgspec.structs.replace(manifest, fingerprint=fingerprint(folder, manifest), mean_pooled=mean_pooled)


def _vectors(model: OnnxModel | TorchModel) -> Floats:
    return np.vstack([model.queries(_QUERIES), model.documents(_DOCUMENTS)])


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        export(sys.argv[1], Path(sys.argv[2]))
    except Exception as error:
        sys.exit(FAILURE + " ".join(str(error).split()))
