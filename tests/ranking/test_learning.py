import shutil
import sqlite3

import pytest

from discovery import CapabilityDescriptor, Engine
from discovery.errors import InputError, NotFoundError, StorageError
from discovery.ranking import usage

REQUEST = "frobnicate the quarterly widgets"
VERSION_1 = """
CREATE TABLE records (
    number INTEGER PRIMARY KEY AUTOINCREMENT, namespace TEXT NOT NULL, id TEXT NOT NULL, request TEXT NOT NULL,
    catalog TEXT NOT NULL, path TEXT, description TEXT NOT NULL, model TEXT, vector BLOB,
    UNIQUE (namespace, id, catalog, request));
INSERT INTO records VALUES
    (1, '', 'tool:zeta', 'frobnicate the quarterly widgets', 'old', NULL, '593e0ae830fbc49b', 'm', x'0000803f'),
    (2, '/"tenant"', 'tool:mail', 'frobnicate the quarterly widgets', 'old', NULL, '84bb7f6bd5aef850', NULL, NULL);
PRAGMA user_version = 1;
"""


def tools(last="Runs the batch."):
    described = {"count": "Counts widgets.", "mail": "Sends mail.", "zeta": last}
    return [CapabilityDescriptor(kind="tool", name=name, description=text) for name, text in described.items()]


def first(engine, request=REQUEST):
    return engine.search(request)[0].capability.name


@pytest.mark.parametrize("options", [{}, {"model": None}])
def test_a_record_helps_at_once_and_outlives_the_index(make_engine, isolated, options):
    engine, running = make_engine(tools(), **options), make_engine(tools(), **options)
    assert first(engine) == first(running) == "count"
    assert not (isolated / "index.usage.sqlite").exists()

    engine.record(REQUEST, "zeta")
    assert first(engine) == first(running) == first(engine, "please frobnicate those quarterly widgets") == "zeta"
    assert "used for similar requests" in engine.search(REQUEST)[0].why
    assert first(engine, "send some mail") == "mail"

    shutil.rmtree(isolated / "index")
    assert first(make_engine(tools("Runs the batch, now faster."), **options)) == "zeta"


def test_records_survive_a_change_of_model(make_engine, word_encoder):
    make_engine(tools()).record(REQUEST, "zeta")

    assert first(make_engine(tools(), model=word_encoder("other", 256))) == "zeta"


def test_records_live_in_the_data_folder_and_a_namesake_elsewhere_does_not_get_them(isolated, word_encoder):
    Engine.from_sources(tools(), model=word_encoder()).record(REQUEST, "zeta")

    assert (isolated / "data" / "usage.sqlite").stat().st_mode & 0o077 == 0
    assert first(Engine.from_sources(tools("Something else.")[::2], model=word_encoder())) == "count"


def test_views_keep_their_records_apart(make_engine):
    engine = make_engine(tools())
    engine.view(namespace="a").record(REQUEST, "zeta")

    views = [engine.view(namespace="a"), engine.view(namespace="b"), engine.view(), engine]
    assert list(map(first, views)) == ["zeta", "count", "count", "count"]
    assert engine.view(namespace="b").forget() == 0


def test_forgetting_erases_the_bytes(make_engine, isolated):
    engine = make_engine(tools())
    engine.record(REQUEST, "zeta")
    engine.record("write to the landlord", "mail")

    assert engine.forget("zeta") == 1
    assert first(engine) == "count"
    assert b"frobnicate" not in (isolated / "index.usage.sqlite").read_bytes()
    assert engine.forget() == 1


def test_records_are_bounded(make_engine):
    engine = make_engine(tools())
    for number in range(usage.RECORDS_PER_CAPABILITY + 5):
        engine.record(f"request {number} {'long ' * 10_000}", "zeta")
    records = list(engine.ranker.usage.records({}).values())

    assert len(records) == usage.RECORDS_PER_CAPABILITY
    assert records[0].request.startswith("request 5 ")
    assert max(len(record.request) for record in records) < 3000


def test_version_1_records_open_whole(make_engine, isolated):
    with sqlite3.connect(isolated / "index.usage.sqlite") as database:
        database.executescript(VERSION_1)
    engine = make_engine(tools())

    assert (first(engine), first(engine.view(namespace="tenant"))) == ("zeta", "mail")


@pytest.mark.parametrize("content", [b"not a database" * 100, None])
def test_records_that_cannot_be_read_are_left_as_they_are(make_engine, isolated, content, caplog):
    path = isolated / "index.usage.sqlite"
    path.write_bytes(content) if content else sqlite3.connect(path).execute("PRAGMA user_version = 99")
    engine, before = make_engine(tools()), path.read_bytes()

    assert first(engine) == "count"
    assert "without usage records" in caplog.text
    with pytest.raises(StorageError):
        engine.record(REQUEST, "zeta")
    assert path.read_bytes() == before


def test_a_bad_record_is_refused(make_engine):
    engine = make_engine(tools())
    with pytest.raises(NotFoundError, match="Did you mean zeta"):
        engine.record(REQUEST, "zetta")
    with pytest.raises(InputError, match="empty"):
        engine.record(" ", "zeta")
