import os
import subprocess
import sys

import numpy as np
import pytest

from discovery import Engine
from discovery.errors import InputError, ModelError
from discovery.index.encoder import DEFAULT_MODEL, ModelHandle

TEXTS = ["Refund a duplicate charge", "why is the build red?", "Résumé screening for 20 applicants"]


@pytest.fixture(scope="module")
def original():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(DEFAULT_MODEL, device="cpu")


def test_the_export_is_int8_and_agrees_with_sentence_transformers(original):
    model = ModelHandle(None).prepared()

    assert model.manifest.runtime == "int8"
    assert np.vecdot(model.documents(TEXTS), original.encode(TEXTS, normalize_embeddings=True)).min() > 0.97


def test_a_vector_does_not_depend_on_its_neighbours():
    model = ModelHandle(None).prepared()
    crowd = model.records([TEXTS[0], *(f"filler {'word ' * n}" for n in range(40))])

    assert np.array_equal(crowd[0], model.records(TEXTS[:1])[0])


def test_a_model_folder_keeps_its_pooling_and_prompts(original, tmp_path, monkeypatch):
    from sentence_transformers import SentenceTransformer

    monkeypatch.setenv("DISCOVERY_CACHE_DIR", str(tmp_path / "cache"))
    pooling = type(original[1])(384, pooling_mode="cls")
    custom = SentenceTransformer(modules=[original[0], pooling], prompts={"query": "asked: ", "document": "offered: "})
    custom.save(str(tmp_path / "model"))
    model = ModelHandle(tmp_path / "model").prepared()

    assert not model.reads_words
    for ours, theirs in ((model.queries, custom.encode_query), (model.documents, custom.encode_document)):
        assert np.vecdot(ours(TEXTS), theirs(TEXTS, normalize_embeddings=True)).min() > 0.99
    assert not np.allclose(model.queries(TEXTS), model.documents(TEXTS), atol=1e-3)


def test_a_model_that_cannot_be_exported_runs_through_sentence_transformers(original, tmp_path, monkeypatch, example):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    monkeypatch.setenv("DISCOVERY_CACHE_DIR", str(tmp_path / "cache"))
    table = original[0].auto_model.embeddings.word_embeddings.weight.detach().clone()
    SentenceTransformer(modules=[StaticEmbedding(original.tokenizer, table)]).save(str(tmp_path / "model"))
    engine = Engine.from_sources([example], model=tmp_path / "model")

    assert type(engine.ranker.dense(engine.catalog).model).__name__ == "TorchModel"
    assert engine.discover("refund a duplicate charge").ids[0] == "skill:refund-duplicate-charge"


def test_after_the_first_run_nothing_imports_torch_or_opens_a_socket(example):
    Engine.from_sources([example])
    program = f"""
import sys
sys.addaudithook(lambda event, _: event.startswith(("socket.connect", "socket.getaddr")) and sys.exit(event))
from discovery import Engine
print(Engine.from_sources([{str(example)!r}]).discover("refund a duplicate charge").ids[0], "torch" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)

    assert done.stdout == "skill:refund-duplicate-charge False\n"
    assert os.listdir(os.environ["HOME"]) == []  # noqa: PTH208


def test_with_no_network_and_no_model_the_error_says_what_to_do(example, tmp_path, monkeypatch):
    for name in ("DISCOVERY_CACHE_DIR", "HF_HOME", "HF_HUB_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")

    with pytest.raises(ModelError, match="run `discovery index` once while online"):
        Engine.from_sources([example])


def test_a_wrong_model_is_named(example):
    with pytest.raises(ModelError, match="does not exist"):
        Engine.from_sources([example], model="./nowhere")
    with pytest.raises(InputError, match="hub name"):
        Engine.from_sources([example], model=3)
