import errno
import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from discovery import CapabilityDescriptor, Engine
from discovery.errors import InputError, ModelError
from discovery.index import arrays, build, pruning, vector_cache
from discovery.index.examples import PROBES

WORDS = "refund invoice flight hotel photo recipe server ticket playlist contract weather calendar".split()  # noqa: SIM905


def tool(name, description, **fields):
    return CapabilityDescriptor(kind="tool", name=name, description=description, **fields)


def answers(engine, *requests):
    found = (engine.search(request, k=50) for request in requests or WORDS)
    return [[(hit.capability, round(hit.score, 5)) for hit in hits] for hits in found]


def embedded(encoder):
    return [text for text in encoder.documents if text not in dict(PROBES).values()]


@pytest.fixture
def skills(tmp_path, write_skill):
    for word in WORDS:
        write_skill(tmp_path / "skills", f"{word}-helper", f"Handle a {word}.", f"All about the {word}.")
    return tmp_path / "skills"


def test_a_restart_embeds_nothing_and_an_edit_embeds_one(skills, make_engine, word_encoder, write_skill):
    first, restarted, edited = word_encoder(), word_encoder(), word_encoder()
    before = answers(make_engine([skills], model=first))
    assert answers(make_engine([skills], model=restarted)) == before
    write_skill(skills, "photo-helper", "Crop a picture.")
    engine = make_engine([skills], model=edited)

    assert (len(embedded(first)), restarted.documents) == (len(WORDS), [])
    assert edited.documents == ["photo helper: Crop a picture."]
    assert engine.search("crop")[0].capability.name == "photo-helper"


def test_a_fresh_process_sees_a_deletion_and_an_edit_that_keeps_size_and_time(skills, make_engine):
    make_engine([skills])
    shutil.rmtree(skills / "hotel-helper")
    path = skills / "photo-helper" / "SKILL.md"
    stat = path.stat()
    path.write_text(path.read_text().replace("a photo", "a video"))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    engine = make_engine([skills])

    assert "skill:hotel-helper" not in engine.capabilities
    assert engine.search("video")[0].capability.description == "Handle a video."


def test_catalogs_that_share_a_folder_do_not_affect_each_other(skills, make_engine, tmp_path):
    alone = answers(make_engine([skills], index_dir=tmp_path / "own"))
    other = make_engine([tool("refund", "Refund a refund."), tool("hotel", "Book a hotel.")])

    assert answers(make_engine([skills])) == alone
    assert list(other.capabilities) == ["tool:refund", "tool:hotel"]


def test_a_change_of_model_never_mixes_vectors(skills, make_engine, word_encoder, tmp_path):
    make_engine([skills], model=word_encoder("first"))
    clean = make_engine([skills], model=word_encoder("second"), index_dir=tmp_path / "clean")

    assert answers(make_engine([skills], model=word_encoder("second"))) == answers(clean)


def test_an_encoder_that_changes_width_under_one_name_is_refused(make_engine, word_encoder, skills, write_skill):
    make_engine([skills])
    write_skill(skills, "new", "Something new.")

    with pytest.raises(ModelError, match="new name"):
        make_engine([skills], model=word_encoder(width=64))


@pytest.mark.parametrize("seed", range(3))
def test_any_series_of_edits_ranks_like_a_fresh_build(seed, tmp_path, make_engine, write_skill):
    chance, folder = random.Random(seed), tmp_path / "skills"
    folder.mkdir()
    engine = make_engine([folder])
    for step in range(15):
        name = f"skill-{chance.randrange(7)}"
        if (folder / name).exists() and chance.random() < 0.3:
            shutil.rmtree(folder / name)
        else:
            body = f"Use the `skill-{chance.randrange(7)}` skill. {' '.join(chance.choices(WORDS, k=9))}"
            write_skill(
                folder, name, " ".join(chance.sample(WORDS, 3)), body, depends_on=[f"skill-{chance.randrange(7)}"]
            )
        engine.refresh()
        fresh = make_engine([folder], index_dir=tmp_path / f"fresh-{step}")

        assert answers(engine) == answers(fresh)
        assert list(engine.catalog.edges()) == list(fresh.catalog.edges())


@pytest.mark.parametrize("seed", range(6))
def test_a_damaged_index_leaves_the_next_start_correct(seed, skills, make_engine, isolated):
    chance, before = random.Random(seed), answers(make_engine([skills]))
    for path in (isolated / "index").iterdir():
        data = bytearray(path.read_bytes())
        place = chance.randrange(len(data))
        data[place:] = chance.choice([b"", chance.randbytes(64) + data[place + 64 :], bytes(len(data) - place)])
        path.unlink()
        path.write_bytes(data if seed else b"")

    assert answers(make_engine([skills])) == before


def test_an_index_in_an_older_format_is_rebuilt(skills, make_engine, monkeypatch, isolated):
    with monkeypatch.context() as older:
        older.setattr(arrays, "_MAGIC", b"discovery-index 0000000\n")
        before = answers(make_engine([skills]))

    assert answers(make_engine([skills])) == before
    assert all(arrays.load_arrays(path) for path in (isolated / "index").glob("*.index"))


def test_finished_embeddings_survive_a_build_that_dies(make_engine, word_encoder):
    tools = [tool(f"tool{n}", f"Number {n}.") for n in range(600)]

    class Dying(word_encoder):
        def encode(self, texts):
            if len(self.documents) > 550:
                raise KeyboardInterrupt
            return super().encode(texts)

    with pytest.raises(KeyboardInterrupt):
        make_engine(tools, model=Dying())
    make_engine(tools, model=(second := word_encoder()))

    assert len(embedded(second)) == 600 - 512


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk_costs_only_the_cache(
    code, skills, make_engine, word_encoder, write_skill, monkeypatch
):
    before, opened = answers(make_engine([skills])), Path.open

    def refusing(path, mode="r", *arguments, **options):
        if "w" in mode and path.suffix == ".draft":
            raise OSError(code, os.strerror(code))
        return opened(path, mode, *arguments, **options)

    with monkeypatch.context() as full:
        full.setattr(Path, "open", refusing)
        assert answers(make_engine([skills], model=(replica := word_encoder()))) == before
        assert replica.documents == []
        write_skill(skills, "new", "Paint a fence.")
        assert make_engine([skills]).search("fence")[0].capability.name == "new"

    assert make_engine([skills]).search("fence")[0].capability.name == "new"


def test_a_prebuilt_index_serves_a_copy_of_the_catalog_elsewhere(skills, make_engine, word_encoder, isolated, tmp_path):
    make_engine([skills])
    shutil.copytree(isolated / "index", tmp_path / "image" / "index")
    shutil.copytree(skills, tmp_path / "image" / "skills")
    replica = make_engine(
        [tmp_path / "image" / "skills"], index_dir=tmp_path / "image" / "index", model=(encoder := word_encoder())
    )

    assert embedded(encoder) == []
    assert replica.search("hotel")[0].capability.path.startswith(str(tmp_path / "image"))


def test_the_cache_is_bounded(make_engine, isolated, monkeypatch):
    monkeypatch.setattr(pruning, "_INDEX_FILES_KEPT", 6)
    monkeypatch.setattr(vector_cache, "_VECTORS_KEPT", 5)
    for number in range(12):
        engine = make_engine([tool(f"tool{number}", "Does a thing.")])
    [database] = (isolated / "index").glob("*.sqlite")

    assert len(list((isolated / "index").glob("*.index"))) == 6
    assert vector_cache.sqlite3.connect(database).execute("SELECT count(*) FROM vectors").fetchone() == (5,)
    assert engine.search("thing")[0].capability.name == "tool11"


def test_a_catalog_past_the_limit_is_refused_and_the_old_one_stays(make_engine, monkeypatch):
    monkeypatch.setattr(build, "MAX_CAPABILITIES", 3)
    engine = make_engine([tool("a", "First.")])

    with pytest.raises(InputError, match="at most 3"):
        engine.add([tool(f"b{n}", "More.") for n in range(3)])
    assert list(engine.capabilities) == ["tool:a"]


def test_a_callers_encoder_is_batched_and_checked(make_engine, word_encoder):
    class Counting(word_encoder):
        sizes = ()

        def encode(self, texts):
            self.sizes += (len(texts),)
            return super().encode(texts)

    class Broken(word_encoder):
        def encode(self, texts):
            return np.full((len(texts), 4), np.nan)

    make_engine([tool(f"tool{n}", f"Number {n}.") for n in range(200)], model=(encoder := Counting()))

    assert max(encoder.sizes) == 64
    with pytest.raises(ModelError, match="finite numbers"):
        Engine.from_sources([tool("a", "First.")], model=Broken("broken"))
