from pathlib import Path

import pytest

from discovery import Engine
from discovery.skills.dialects import skill_from_text
from discovery.skills.gate import PathGate, gated

EDIT = ("edit_file", {"path": "src/main.rs"})


@pytest.fixture
def engine(write_skill, make_engine):
    write_skill("skills", "rust", "Rust style.", "No unwrap.", globs=["src/**/*.rs"])
    write_skill("skills", "licence", "Headers.", "Add a header.", globs="src/**")
    write_skill("skills", "hidden", "Hidden.", "Classified.", globs="src/**", **{"disable-model-invocation": True})
    return make_engine(["skills"])


def is_gated(globs, tool, arguments):
    return bool(gated([skill_from_text(f"---\ndescription: d\nglobs: {globs}\n---\n")], tool, arguments))


def test_the_first_call_gets_every_matching_body_and_the_retry_passes(engine):
    gate = PathGate(engine)
    refusal = gate.check(*EDIT)

    assert refusal.startswith("[SKILL GATE]")
    assert ["No unwrap." in refusal, "Add a header." in refusal, "Classified." in refusal] == [True, True, False]
    assert gate.check(*EDIT) is None
    assert gate.check("write", {"path": "src/other.rs"}) is None
    assert PathGate(engine, seen=gate.seen).check(*EDIT) is None


def test_compaction_arms_the_gate_again(engine):
    gate = PathGate(engine)
    first = gate.check(*EDIT)
    gate.compacted()

    assert gate.check(*EDIT) == first


def test_a_skill_that_was_loaded_is_not_sent_again(engine):
    gate = PathGate(engine)
    gate.loaded("skill:rust")

    assert "No unwrap." not in gate.check(*EDIT)


def test_the_gate_follows_a_conversation(engine):
    chat = engine.conversation()
    gate = PathGate(engine, chat)
    chat.load("rust")

    assert "No unwrap." not in gate.check(*EDIT)
    assert gate.check(*EDIT) is None
    chat.compacted()
    assert "No unwrap." in gate.check(*EDIT)


def test_the_gate_has_a_switch_and_keeps_to_its_view(engine, word_encoder):
    Path("discovery.yaml").write_text("path_gate: false")

    assert PathGate(Engine.from_config(model=word_encoder())).check(*EDIT) is None
    assert PathGate(engine.view(allow=[])).check(*EDIT) is None


@pytest.mark.parametrize(
    ("globs", "path", "expected"),
    [
        ("*.rs", "src/deep/a.rs", True),
        ("**/*.rs", "/elsewhere/.hidden/A.RS", True),
        ("src/*.rs", "src/deep/a.rs", False),
        ("src/*.{rs,toml}", "./docs/../src/a.toml", True),
        ("build.rs", "build.rs", True),
        ("build.rs", "vendor/build.rs", False),
        ("docs/", "docs/a/b.md", True),
        ("~/notes/*.md", "~/notes/a.md", True),
        ("src/**, !src/generated/**", "src/generated/a.rs", False),
        ("**/*.test.*", "src/a.test.ts", True),
        ("[unclosed, *.rs", "a.rs", True),
        ("*a*a*a*a*a*a*a*a*a*a*a*a*b", "a" * 200, False),
    ],
)
def test_patterns(globs, path, expected):
    assert is_gated(globs, "edit", {"file_path": path}) is expected


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("Bash", {"command": "sed -i s/a/b/ 'src/a.rs'"}, True),
        ("bash", {"command": "echo x >src/a.rs; ls"}, True),
        ("bash", {"command": "cd src && rm a.rs"}, True),
        ("bash", {"command": "bash -c 'rm src/a.rs'"}, True),
        ("shell", {"command": ["bash", "-lc", "rm src/a.rs"]}, True),
        ("shell", {"command": "rm a.rs", "workdir": "src"}, True),
        ("bash", {"command": "cargo test"}, False),
        ("apply_patch", {"command": "*** Begin Patch\n*** Update File: src/a.rs\n*** End Patch"}, True),
        ("apply_patch", {"command": "*** Begin Patch\n*** Add File: b.md\n+see src/a.rs\n*** End Patch"}, False),
        ("NotebookEdit", {"notebook_path": "src/a.rs"}, True),
        ("multi_edit", {"edits": [{"filePath": "src/a.rs"}]}, True),
        ("write", {"path": "b.md", "content": "src/a.rs"}, False),
        ("edit", '{"path": "src/a.rs"}', True),
        ("Read", {"file_path": "src/a.rs"}, False),
        ("edit", {"path": None}, False),
    ],
)
def test_the_paths_of_a_call(tool, arguments, expected):
    assert is_gated("src/*.rs", tool, arguments) is expected


def test_a_pattern_is_anchored_at_the_repository_root_too(monkeypatch):
    Path(".git").mkdir()
    Path("src").mkdir()
    monkeypatch.chdir("src")

    assert is_gated("src/*.rs", "edit", {"path": "a.rs"})
