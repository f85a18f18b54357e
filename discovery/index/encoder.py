"""Finds a model's export in the cache, or makes it."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import msgspec
import numpy as np
import xxhash

from discovery.errors import InputError, ModelError
from discovery.folders import cache_dir
from discovery.index.background import native_work
from discovery.index.examples import PROBES
from discovery.index.model import CallerModel, Encoder, Model
from discovery.index.pruning import prune, touch

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"

ModelChoice = str | os.PathLike[str] | Encoder | None

FAILURE = "export failed: "
"""Marks the cause among whatever else the exporting process prints."""

_EXPORT_FORMAT = 3
_MODELS_KEPT = 8
_loaded: dict[Path, Model] = {}


class ModelHandle:
    """A model that may not have been downloaded, exported or loaded yet."""

    def __init__(self, choice: ModelChoice) -> None:
        self._model: Model | None = None
        self._lock = threading.Lock()
        if isinstance(choice, Encoder):
            self.name = choice.name
            self._model = CallerModel(choice)
            return
        if not isinstance(choice, str | os.PathLike | None):
            raise InputError(
                f"model must be a hub name, a folder, or an object with `name` and `encode(texts)`, not {choice!r}."
            )
        self.name, version = _locate(choice)
        key = xxhash.xxh3_64_hexdigest(f"{_EXPORT_FORMAT}\0{self.name}\0{version}".encode())
        self._folder = (cache_dir() / "models").resolve() / key

    def cached(self) -> Model | None:
        """The model, if it can be loaded quickly: with no download, no export and no torch."""
        with self._lock:
            self._model = self._model or _loaded.get(self._folder) or _load(self.name, self._folder, quickly=True)
            return self._model

    def prepared(self) -> Model:
        """The model, downloaded and exported first if need be. One process exports while the others wait."""
        if model := self.cached() or _load(self.name, self._folder):
            self._model = model
            return model
        from filelock import FileLock

        try:
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self._folder.with_suffix(".lock")):
                self._model = _load(self.name, self._folder) or _export(self.name, self._folder)
        except OSError as error:
            raise ModelError(
                f"{self.name} could not be saved: {error}. Free some space, or set DISCOVERY_CACHE_DIR."
            ) from error
        return self._model


def _locate(choice: str | os.PathLike[str] | None) -> tuple[str, str]:
    """A model's full name, and for a folder a stamp of its files."""
    if choice is None or choice == DEFAULT_MODEL or choice == DEFAULT_MODEL.partition("/")[2]:
        return DEFAULT_MODEL, ""
    folder = Path(choice).expanduser()
    if folder.is_dir():
        stats = sorted((str(path), path.stat()) for path in folder.resolve().rglob("*") if path.is_file())
        return str(folder.resolve()), repr([(path, stat.st_size, stat.st_mtime_ns) for path, stat in stats])
    if not isinstance(choice, str) or folder.is_absolute() or choice.startswith("."):
        raise ModelError(f"The model folder {folder} does not exist.")
    return choice, ""


def _load(name: str, folder: Path, *, quickly: bool = False) -> Model | None:
    """The export in `folder`, unless it is missing, damaged, or gives other vectors on this processor."""
    from discovery.index import onnx_model

    try:
        manifest = msgspec.json.decode((folder / onnx_model.MANIFEST).read_bytes(), type=onnx_model.Manifest)
        if manifest.runtime != "torch" and onnx_model.fingerprint(folder, manifest) != manifest.fingerprint:
            return None
    except (OSError, ValueError):
        return None
    model: Model
    if manifest.runtime == "torch":
        if quickly:
            return None
        from discovery.index.torch_model import TorchModel

        model = TorchModel(name, manifest.fingerprint)
    else:
        with native_work():
            model = onnx_model.OnnxModel(folder, manifest)
            if not onnx_model.agree(model.queries([PROBES[0][0]]), np.array([manifest.probe])):
                return None
    touch(folder)
    return _loaded.setdefault(folder, model)


def _export(name: str, folder: Path) -> Model:
    draft = folder.with_suffix(".draft")
    for stale in (folder, draft):
        shutil.rmtree(stale, ignore_errors=True)
    draft.mkdir()
    # The child reads its standard input only to learn that this process has ended.
    with subprocess.Popen(
        [sys.executable, "-P", "-W", "ignore", "-m", "discovery.index.export", name, str(draft)],
        cwd=draft,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        errors="replace",
    ) as child:
        assert child.stderr is not None
        cause = child.stderr.read().strip().rpartition(FAILURE)[2][-600:]
        if child.wait() == 0:
            draft.rename(folder)
    shutil.rmtree(draft, ignore_errors=True)
    model = _load(name, folder)
    if model is None:
        raise ModelError(
            f"The model {name} could not be prepared. Its first use needs to reach huggingface.co: check the name, "
            f"run `discovery index` once while online, or name a model folder with `model`. Cause: {cause}"
        )
    prune([path for path in folder.parent.iterdir() if path.is_dir() and not path.suffix], _MODELS_KEPT)
    return model
