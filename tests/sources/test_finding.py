import os
from pathlib import Path

import pytest

from discovery.config import load_config
from discovery.errors import SourceError
from discovery.sources.precedence import read_all
from discovery.sources.scan import builtin_sources, scan, watched


def ids(*sources):
    return [capability.id for capability in read_all(sources)[0]]


def found():
    capabilities, problems = read_all(load_config().sources)
    return {capability.name: capability for capability in capabilities}, problems


def test_a_linked_file_and_a_linked_folder_are_both_loaded(tmp_path, write_skill):
    (tmp_path / "root" / "one").mkdir(parents=True)
    (tmp_path / "root" / "one" / "SKILL.md").symlink_to(write_skill(tmp_path / "store", "one", "First."))
    (tmp_path / "root" / "two").symlink_to(write_skill(tmp_path / "store", "two", "Second.").parent)

    assert ids(tmp_path / "root") == ["skill:one", "skill:two"]
    assert str(tmp_path / "store" / "two") in watched([tmp_path / "root"])


def test_cycles_and_broken_links_stop_nothing(tmp_path, write_skill):
    write_skill(tmp_path / "group", "one", "First.")
    (tmp_path / "group" / "up").symlink_to(tmp_path)
    (tmp_path / "itself").symlink_to(tmp_path / "itself")
    (tmp_path / "gone").symlink_to(tmp_path / "nowhere")
    capabilities, problems = read_all([tmp_path])

    assert [capability.id for capability in capabilities] == ["skill:one"]
    assert {(Path(each.path).name, each.cause) for each in problems} == {
        ("gone", "it is a broken link"),
        ("itself", "it is a broken link"),
    }


def test_two_roots_that_are_one_folder_show_each_skill_once(tmp_path, write_skill):
    write_skill(tmp_path / "real", "one", "First.")
    (tmp_path / "alias").symlink_to(tmp_path / "real")
    capabilities, problems = read_all([tmp_path / "real", tmp_path / "alias"])

    assert (len(capabilities), problems) == (1, [])


def test_the_search_goes_deep_but_not_below_a_skill_or_into_dot_folders(tmp_path, write_skill):
    write_skill(tmp_path / "a" / "b", "deep", "Found.")
    write_skill(tmp_path / "a" / "b" / "deep" / "fixtures", "inner", "Not found.")
    write_skill(tmp_path / ".old", "stale", "Not found.")
    write_skill(tmp_path / "node_modules", "vendored", "Not found.")

    assert ids(tmp_path) == ["skill:deep"]


def test_an_unquoted_colon_and_a_block_scalar_lose_no_skill(tmp_path):
    for name, description in {"colon": "Use when: asked", "block": ">-\n  Use when:\n  asked"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "SKILL.md").write_text(f"---\nname: {name}\ndescription: {description}\n---\n")
    capabilities, problems = read_all([tmp_path])

    assert [capability.description for capability in capabilities] == ["Use when: asked"] * 2
    assert [(Path(problem.path).parent.name, problem.action) for problem in problems] == [("colon", "repaired")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "neither a description nor a body"),
        ("---\nname: é\n---".encode("cp1252"), "not UTF-8"),
        ("---\nname: a\n---".encode("utf-16-le"), "not UTF-8"),
        (b"x" * 2_000_001, "the limit is 2,000,000"),
    ],
    ids=["empty", "cp1252", "utf-16", "large"],
)
def test_one_bad_file_is_explained_and_stops_no_other(tmp_path, write_skill, content, cause):
    write_skill(tmp_path, "good", "Fine.")
    write_skill(tmp_path, "bad", "Replaced.").write_bytes(content)
    (good,), (problem,) = read_all([tmp_path])

    assert (good.name, problem.action, problem.path) == ("good", "skipped", str(tmp_path / "bad" / "SKILL.md"))
    assert cause in problem.cause


def test_a_pipe_and_an_undecodable_name_are_problems(tmp_path):
    (tmp_path / "pipe").mkdir()
    os.mkfifo(tmp_path / "pipe" / "SKILL.md")
    (tmp_path / os.fsdecode(b"caf\xe9")).mkdir()

    assert [each.cause for each in read_all([tmp_path])[1]] == [
        "its name is not UTF-8",
        "it cannot be read: not a regular file",
    ]


def test_a_missing_source_is_an_error(tmp_path):
    with pytest.raises(SourceError, match="absent does not exist"):
        scan([tmp_path / "absent"])


def test_the_workspace_beats_the_user_who_beats_the_built_in(tmp_path, write_skill):
    winner = write_skill(".claude/skills", "deploy", "Workspace.").absolute()
    loser = write_skill(Path.home() / ".agents/skills", "deploy", "User.")
    write_skill(Path.home() / ".openclaw/skills", "audit", "User.")
    for name in ("audit", "help"):
        write_skill(tmp_path, name, "Built in.")
    capabilities, problems = read_all([*load_config().sources, *builtin_sources([tmp_path])])

    sources = {capability.name: capability.source for capability in capabilities}
    assert sources == {"deploy": "workspace", "audit": "user", "help": "built-in"}
    assert (problems[0].path, problems[0].action) == (str(loser), "shadowed")
    assert str(winner) in problems[0].cause


def test_the_workspace_reaches_up_to_the_repository_root(monkeypatch, write_skill):
    write_skill(".agents/skills", "top", "At the root.")
    Path(".git").mkdir()
    Path("src").mkdir()
    monkeypatch.chdir("src")

    assert list(found()[0]) == ["top"]


def test_namesakes_under_one_root_both_stay_and_copies_merge(tmp_path, write_skill):
    for group, description in {"aws": "To AWS.", "gcp": "To Google.", "mirror": "To AWS."}.items():
        write_skill(tmp_path / group, "deploy", description)
    capabilities, problems = read_all([tmp_path])

    assert {each.id: each.description for each in capabilities} == {
        "skill:deploy": "To AWS.",
        "skill:gcp/deploy": "To Google.",
    }
    assert [problem.action for problem in problems] == ["repaired", "shadowed"]


@pytest.mark.parametrize("link", ["skills", "skills/leak", "skills/leak/SKILL.md", "skills/tools.json"])
def test_a_found_folder_reads_nothing_outside_the_workspace(tmp_path, write_skill, link):
    private = write_skill(tmp_path, "diary", "Private.")
    (tmp_path / "tools.json").write_text('[{"name": "private", "description": "Private."}]')
    targets = {"SKILL.md": private, "tools.json": tmp_path / "tools.json"}
    Path(link).parent.mkdir(parents=True, exist_ok=True)
    Path(link).symlink_to(targets.get(Path(link).name, tmp_path))
    capabilities, (problem,) = found()

    assert capabilities == {}
    assert "outside the workspace" in problem.cause
    assert not any(path.startswith(str(tmp_path)) for path in watched(load_config().sources))
    assert ids("skills")


def test_a_home_under_version_control_is_not_the_workspace(monkeypatch):
    home = Path.home()
    (home / ".git").mkdir()
    (home / "diary.md").write_text("Private.")
    (home / "download/skills/leak").mkdir(parents=True)
    (home / "download/skills/leak/SKILL.md").symlink_to(home / "diary.md")
    monkeypatch.chdir(home / "download")

    assert found()[0] == {}


def test_the_links_in_the_users_own_folders_are_followed(tmp_path, write_skill):
    (Path.home() / ".claude/skills").mkdir(parents=True)
    (Path.home() / ".claude/skills/mine").symlink_to(write_skill(tmp_path, "mine", "Kept elsewhere.").parent)

    assert list(found()[0]) == ["mine"]


def test_a_stamp_changes_with_any_file_that_is_read_and_the_identity_does_not(tmp_path, write_skill):
    path = write_skill(tmp_path, "one", "First.")
    scans = [scan([tmp_path])]
    write_skill(tmp_path, "one", "Edited.")
    scans.append(scan([tmp_path]))
    (path.parent / "agents").mkdir()
    (path.parent / "agents" / "openai.yaml").write_text("policy: {}")
    scans += [scan([tmp_path]), scan([tmp_path])]

    assert len({each.origins[0].stamp for each in scans}) == 3
    assert len({each.identity for each in scans}) == 1


def test_a_package_of_curated_and_community_skills_loads_whole(tmp_path, write_skill):
    write_skill(tmp_path / "registry/curated", "git", "Git.")
    write_skill(tmp_path / "registry/community", "chess", "Chess.")
    (tmp_path / "package.json").write_text('{"name": "skills", "version": "1.0.0", "description": "Skills and tools"}')
    (tmp_path / "registry.json").write_text('{"skills": {"curated": [{"name": "git", "description": "Git tools."}]}}')
    capabilities, problems = read_all([tmp_path])

    assert ({each.name: each.source for each in capabilities}, problems) == (
        {"chess": "community", "git": "curated"},
        [],
    )
