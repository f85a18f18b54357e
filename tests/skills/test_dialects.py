from textwrap import dedent

import pytest

from discovery.skills.dialects import skill_from_text
from discovery.sources.precedence import read_all
from discovery.traits import InstallSpec


def skill(header):
    return skill_from_text(f"---\nname: it\ndescription: Does it.\n{dedent(header)}\n---\nBody")


@pytest.mark.parametrize("namespace", ["openclaw", "clawdbot", "moltbot", "clawdis", "agentos", "wunderland"])
def test_each_namespace_is_read_into_the_same_model(namespace):
    found = skill(f"""
        tags: [code]
        metadata:
          {namespace}:
            emoji: "\\U0001F419"
            homepage: https://example.com
            primaryEnv: GH_TOKEN
            skillKey: hub
            os: [macOS, linux]
            requires: {{bins: [gh], anyBins: "curl, wget", env: [GH_TOKEN], config: [git.on], skills: [git]}}
            install:
              - {{id: b, kind: brew, formula: gh, bins: [gh]}}
              - {{kind: node, module: gh-cli}}
        """)
    traits = found.traits

    assert (traits.emoji, traits.homepage, traits.key) == ("🐙", "https://example.com", "hub")
    assert (traits.os, traits.bins, traits.any_bins) == (("darwin", "linux"), ("gh",), ("curl", "wget"))
    assert (traits.env, traits.config, traits.primary_env) == (("GH_TOKEN",), ("git.on",), "GH_TOKEN")
    assert traits.install == (InstallSpec("brew", "gh", id="b", bins=("gh",)), InstallSpec("node", "gh-cli"))
    assert (found.tags, found.depends_on) == (("code", "gh", "curl", "wget"), ("git",))


def test_a_legacy_namespace_is_not_merged_into_the_current_one():
    found = skill("metadata: {openclaw: {emoji: x}, clawdbot: {requires: {bins: [old]}}}")

    assert found.traits.bins == ()


def test_claude_code_fields():
    found = skill("""
        when_to_use: On a release, or a hotfix.
        allowed-tools: Bash(git add:*) Read, Grep
        argument-hint: "[version]"
        arguments: version channel
        paths: "src/**, docs/**"
        user-invocable: No
        """)

    assert found.keywords == ("On a release, or a hotfix.",)
    assert (found.traits.allowed_tools, found.depends_on) == (("Bash(git add:*)", "Read", "Grep"), ())
    assert (found.traits.argument_hint, found.traits.arguments) == ("[version]", ("version", "channel"))
    assert (found.traits.paths, found.traits.globs, found.traits.user_invocable) == (("src/**", "docs/**"), (), False)


def test_agentos_fields():
    found = skill("""
        category: developer
        requires_tools: [web-search]
        requires_secrets: [github.token]
        disableModelInvocation: true
        """)

    assert (found.category, found.depends_on, found.traits.secrets) == ("developer", ("web-search",), ("github.token",))
    assert (found.traits.env, found.traits.model_invocable) == ((), False)


def test_hermes_fields():
    found = skill("""
        platforms: [macos, windows]
        required_environment_variables: [{name: API_KEY, prompt: Your key}]
        metadata:
          hermes: {tags: [web], related_skills: [browse], requires_tools: [terminal], fallback_for_tools: [web_search]}
        """)

    assert (found.traits.os, found.traits.secrets, found.traits.env) == (("darwin", "win32"), ("API_KEY",), ())
    assert (found.tags, found.related, found.depends_on) == (("web",), ("browse",), ("terminal",))
    assert found.traits.fallback_for == ("web_search",)


def test_opencrabs_fields():
    found = skill("keywords: [rust, style]\ntriggers: lint it, tidy\nreview_gate: on")

    assert (set(found.keywords), found.traits.review_gate) == ({"rust", "style", "lint it", "tidy"}, True)


def test_platforms_that_are_not_operating_systems_restrict_nothing():
    assert skill("platforms: [claude-code, cursor]").traits.os == ()


@pytest.mark.parametrize("value", ["true", "Yes", "ON", "1", '"true"', "ture"])
def test_any_spelling_of_the_flag_hides_a_skill_and_so_does_a_typo(value):
    assert not skill(f"disable-model-invocation: {value}").traits.model_invocable


def test_the_codex_sidecar_sets_policy_and_prerequisites(tmp_path, write_skill):
    sidecar = write_skill(tmp_path, "it", "Does it.").parent / "agents" / "openai.yaml"
    sidecar.parent.mkdir()
    sidecar.write_text(
        "interface:\n  display_name: It: the skill\npolicy:\n  allow_implicit_invocation: false\n"
        "dependencies:\n  tools:\n    - {type: mcp, value: linear}\n"
    )
    (found,), _ = read_all([tmp_path])

    assert (found.traits.model_invocable, found.traits.user_invocable) == (False, True)
    assert (found.traits.display_name, found.depends_on) == ("It: the skill", ("linear",))


def test_without_frontmatter_the_folder_and_the_first_paragraph_serve(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "skill.md").write_text("# Notes\n\n```sh\nls\n```\n\nKeeps notes\nin order.\n\nMore.")
    (found,), (problem,) = read_all([tmp_path])

    assert (found.name, found.description, problem.action) == ("notes", "Keeps notes in order.", "repaired")
