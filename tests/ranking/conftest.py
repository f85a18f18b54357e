import pytest

from discovery import Config, Engine


@pytest.fixture(scope="session")
def shop(example, tmp_path_factory):
    """The example catalog on the real model."""
    return Engine.from_config(
        Config(sources=(example,), multilingual=False), index_dir=tmp_path_factory.mktemp("shop") / "index"
    )


@pytest.fixture(scope="session")
def names():
    """The names of some hits, or of what a result shows."""

    def of(found):
        if isinstance(found, list):
            return [hit.capability.name for hit in found]
        return [id.split(":")[1].split("/")[-1] for id in found.ids]

    return of
