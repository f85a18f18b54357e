import json

import pytest
import yaml
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from discovery.errors import InputError
from discovery.skills.dialects import skill_from_text
from discovery.skills.frontmatter import parse_frontmatter

CLEAN = "---\nname: deploy\ndescription: Ship it.\n---\n# Deploy\n\nSteps.\n"
BROKEN = "description: Use when: shipping"


def skill(header, body="Steps."):
    return skill_from_text(f"---\nname: deploy\n{header}\n---\n{body}")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n\n" + CLEAN,
        CLEAN.replace("---\n", "---  \n"),
        CLEAN.replace("it.\n---", "it.\n..."),
        CLEAN.removeprefix("---\n"),
        CLEAN.replace("it.\n---\n", "it.\n\n"),
        CLEAN.replace("name: ", "name:"),
        CLEAN.replace(": ", ":\xa0"),
        CLEAN.replace("name: deploy\n", "name: deploy\nname: deploy\n"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text):
    assert parse_frontmatter(text)[:2] == ({"name": "deploy", "description": "Ship it."}, "# Deploy\n\nSteps.")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Use when: shipping", "Use when: shipping"),
        ("@Observable views", "@Observable views"),
        ("`gh` wrapper", "`gh` wrapper"),
        ("**Bold** claims", "**Bold** claims"),
        ("[beta] [new] things", "[beta] [new] things"),
        ('"Quoted" at the start', '"Quoted" at the start'),
        ("Fix issue #12 fast", "Fix issue #12 fast"),
        ("!important rules", "!important rules"),
        ("Ship it # a comment", "Ship it"),
        ("before --- after", "before --- after"),
        ("One: two\n  and three", "One: two and three"),
        ("One line\nand another", "One line and another"),
        (">\n  Folded over\n  two lines", "Folded over two lines"),
        ("|\n  Above\n  ---\n  below", "Above\n---\nbelow"),
        ("'It's quoted'", "It's quoted"),
        ("2024-01-05", "2024-01-05"),
        ("no", "no"),
        ("Deploys: sets env: prod and os: linux", "Deploys: sets env: prod and os: linux"),
    ],
)
def test_a_description_keeps_its_words(written, meant):
    assert skill(f"description: {written}").description == meant


def test_a_rule_in_the_body_is_not_a_fence():
    assert (
        skill("description: d", "One\n\n---\n\nname: other\n---\nTwo").content == "One\n\n---\n\nname: other\n---\nTwo"
    )


def test_unclosed_frontmatter_does_not_swallow_the_body_up_to_a_rule():
    found = skill_from_text("---\nname: a\ndescription: d\n\n# Title\n\nFirst part.\n\n---\n\nSecond part.")

    assert (found.description, found.content) == ("d", "# Title\n\nFirst part.\n\n---\n\nSecond part.")


def test_a_fence_inside_a_quoted_value_does_not_cut_off_a_flag():
    found = skill('description: "above\n---\nbelow"\ndisable-model-invocation: true')

    assert (found.description, found.traits.model_invocable, found.content) == ("above --- below", False, "Steps.")


def test_two_stray_quotes_do_not_swallow_the_flag_between_them():
    assert not skill('description: "Ship\ndisable-model-invocation: true\nscreen: 27"').traits.model_invocable


def test_frontmatter_after_a_comment_is_still_frontmatter():
    found = skill_from_text("<!-- generated -->\n\n---\nname: a\ndescription: d\nuser-invocable: false\n---\nBody")

    assert (found.name, found.traits.user_invocable) == ("a", False)


@pytest.mark.parametrize("description", ["description: Fine.", BROKEN])
@pytest.mark.parametrize(
    "metadata",
    [
        'metadata: {"openclaw": {"requires": {"bins": ["gh"]}}}',
        'metadata:\n  {\n    "openclaw": {"requires": {"bins": ["gh",],},},\n  }',
        'metadata: {\n"openclaw": {\n"requires": {"bins": ["gh"]}\n}\n}',
        "metadata: {openclaw:{requires:{bins:['gh']}}}",
        'metadata:\n  {\n    // what it needs\n    openclaw: {requires: {bins: ["gh"]}}\n  }',
        'metadata: {/* needs */ openclaw: {requires: {bins: ["gh"]}}}',
        'metadata: {"openclaw": {"emoji": "\\ud83d\\udc19", "requires": {"bins": ["gh"]}}}',
        """metadata: '{"openclaw": {"requires": {"bins": ["gh"]}}}'""",
        """metadata:\n  openclaw: '{"requires": {"bins": ["gh"]}}'""",
        "metadata: |\n  {openclaw: {requires: {bins: ['gh']}}}",
        "metadata:\n  openclaw:\n    requires:\n      bins:\xa0[gh]",
        "metadata:\n\xa0\xa0openclaw:\n\xa0\xa0\xa0\xa0requires: {bins: [gh]}",
        "metadata:\n  openclaw:\n    requires:\n      bins:[gh]",
        "metadata:\n\topenclaw:\n\t\trequires:\n\t\t\tbins: [gh]",
        "metadata:\n  note: a: b\n  openclaw:\n    requires:\n      bins:\n        - gh",
        "metadata:\n  openclaw:\n    install:\n      - kind: brew\n        label: a: b\n    requires:\n      bins: gh",
    ],
)
def test_requirements_survive_every_way_of_writing_metadata(description, metadata):
    assert skill(f"{description}\n{metadata}").traits.bins == ("gh",)


@pytest.mark.parametrize(
    "globs",
    [
        "**/*.rs, src/*.{ts,tsx}",
        "[**/*.rs, src/*.{ts,tsx}]",
        '["**/*.rs", "src/*.{ts,tsx}"]',
        '"**/*.rs", "src/*.{ts,tsx}"',
        "\n  - **/*.rs\n  - src/*.{ts,tsx}",
        "\n- **/*.rs # sources\n- 'src/*.{ts,tsx}'",
    ],
)
def test_globs_need_no_quotes(globs):
    assert skill(f"description: d\nglobs: {globs}").traits.globs == ("**/*.rs", "src/*.{ts,tsx}")


@pytest.mark.parametrize(
    "header",
    [
        f"{BROKEN}\n  disable-model-invocation: true",
        'description: d\nmetadata: {"openclaw": {"requires": {"bins": ["gh"]}',
        f"{BROKEN}\nnote: #{{\ndisable-model-invocation: true",
        "description: d\ndisable-model-invocation: false\ndisable-model-invocation: true",
        "description: d\nmetadata:\n  author: me\nmetadata:\n  openclaw:\n    os: [darwin]",
    ],
)
def test_a_file_is_refused_when_a_repair_could_lose_a_gate(header):
    with pytest.raises(InputError, match="could lose"):
        skill(header)


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}x]\n" for n in range(30)), "aliases"),
        ("a: " + "[" * 20_000 + "]" * 20_000, "nested"),
        (f"{BROKEN}\na: " + '{"a":' * 5_000, "nested"),
        ("a: " + "x" * 70_000, "longer than"),
    ],
    ids=["alias bomb", "nesting", "nesting in a repair", "length"],
)
def test_frontmatter_past_a_limit_is_refused(header, cause):
    with pytest.raises(InputError, match=cause):
        skill(header)


def test_aliases_and_merges_work_within_the_limit():
    fields = parse_frontmatter("---\nbase: &b {x: one}\nmore:\n  <<: *b\n  y: two\n---\n").fields

    assert fields["more"] == {"x": "one", "y": "two"}


letters = st.characters(exclude_categories=["Cs", "Cc", "Zl", "Zp", "Cn"], exclude_characters="\xa0")
texts = st.text(letters, min_size=1, max_size=30)
keys = st.from_regex(r"[a-z][a-z_-]{0,8}", fullmatch=True)
values = st.recursive(texts, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3))
noise = st.lists(
    st.sampled_from([*"ab :#-[]{},\"'*&!|>@`%\\\t", ": ", "\n", "\n  ", "\n\n", " --- ", "//", "é", "\n- "]),
    max_size=14,
).map("".join)


@seed(4)
@settings(max_examples=100, deadline=None, database=None)
@given(st.dictionaries(keys, values, min_size=1, max_size=4), texts, st.booleans(), st.sampled_from(["\n", "\r\n"]))
def test_whatever_yaml_writes_is_read_back(fields, body, flow, newline):
    header = yaml.safe_dump(fields, default_flow_style=flow, allow_unicode=True)
    parsed = parse_frontmatter(f"---\n{header}---\nx{body}x\n---\nend".replace("\n", newline))

    assert (parsed.fields, parsed.body) == (fields, f"x{body}x\n---\nend")


@seed(4)
@settings(max_examples=600, deadline=None, database=None)
@given(noise, noise, st.permutations(range(4)), st.booleans())
def test_no_damage_to_other_fields_drops_a_requirement_or_a_flag(description, note, order, as_json):
    metadata = {"metadata": {"openclaw": {"requires": {"env": ["TOKEN"]}}}}
    written = f"metadata: {json.dumps(metadata['metadata'])}" if as_json else yaml.safe_dump(metadata).strip()
    lines = [f"description: {description}", f"note: {note}", "disable-model-invocation: true", written]
    try:
        found = skill("\n".join(lines[position] for position in order))
    except InputError:
        return
    assert (found.traits.model_invocable, found.traits.env) == (False, ("TOKEN",))
