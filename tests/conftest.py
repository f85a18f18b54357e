import io
import os
import sys
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from discovery.folders import cache_dir
from discovery.index.text import terms

ROOT = Path(__file__).parent.parent

# Tests move HOME, but share the downloaded and exported models.
os.environ.setdefault("HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "huggingface"))
MODELS = cache_dir() / "models"


class WordEncoder:
    """A tiny deterministic encoder: a hashed bag of words. It remembers the documents that it was given."""

    def __init__(self, name="words", width=512):
        self.name = name
        self.width = width
        self.documents = []

    def encode(self, texts):
        self.documents += texts
        return self.encode_query(texts)

    def encode_query(self, texts):
        vectors = np.zeros((len(texts), self.width), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for term in set(terms(text)):
                vector[zlib.crc32(f"{self.name}{term}".encode()) % self.width] += 1
        return vectors


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """Each test has its own home, cache, data and working folders."""
    base = tmp_path_factory.mktemp("user")
    for name in ("home", "cache", "work"):
        (base / name).mkdir()
    MODELS.mkdir(parents=True, exist_ok=True)
    (base / "cache" / "models").symlink_to(MODELS)
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(base / "home"))
    monkeypatch.setenv("DISCOVERY_CACHE_DIR", str(base / "cache"))
    monkeypatch.setenv("DISCOVERY_DATA_DIR", str(base / "data"))
    monkeypatch.chdir(base / "work")
    return base


@pytest.fixture(scope="session")
def example():
    """The example catalog."""
    return ROOT / "index"


@pytest.fixture(scope="session")
def word_encoder():
    """The class of the tiny encoder."""
    return WordEncoder


@pytest.fixture
def make_engine(isolated):
    """An engine on the tiny encoder, or with `model=None` on the real one."""
    from discovery import Engine

    def make(sources, **options):
        return Engine.from_sources(sources, **{"model": WordEncoder(), "index_dir": isolated / "index", **options})

    return make


@pytest.fixture(scope="session")
def write_skill():
    """Write `folder/name/SKILL.md`, and return its path."""

    def write(folder, name, description, body="", **frontmatter):
        path = Path(folder) / name / "SKILL.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        header = yaml.safe_dump({"name": name, "description": description, **frontmatter}, sort_keys=False)
        path.write_text(f"---\n{header}---\n{body}", encoding="utf-8")
        return path

    return write


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the command in this process."""
    from discovery.cli import main

    def run(*arguments, input=None):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((input or "").encode())))
        capsys.readouterr()
        try:
            main([str(argument) for argument in arguments])
            code = 0
        except SystemExit as stop:
            code = stop.code or 0
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run
