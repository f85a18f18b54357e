import json
import tempfile
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from discovery import CapabilityDescriptor
from discovery.config import load_config
from discovery.errors import InputError
from discovery.sources.precedence import read_all


def read(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return read_all([folder])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tools.yaml", "-\xa0name:\xa0send\n\xa0\xa0description:\xa0Send it.\n"),
        ("tools.jsonl", '# Exported\n{"name": "send", "description": "Send it."}\n'),
        ("tools.jsonl", '[\n  {"name": "send",\n  "description": "Send it."}\n]\n'),
        ("CAPABILITY.yaml", "name: send\nkind: TOOL\ndescription: Send it.\n"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name, text):
    (tool,), problems = read(tmp_path, name, text)

    assert (tool.id, tool.description, problems) == ("tool:send", "Send it.", [])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("tools.yaml", "tools:\n\t- name: send\n", "line 2: found a tab"),
        ("tools.yaml", "```yaml\n- name: send\n```\n", "remove the code fence"),
        ("tools.json", "```json\n[]\n```\n", "remove the code fence"),
        ("tools.jsonl", "\n\n{oops\n", "invalid JSON at line 3"),
        ("tools.yaml", "\n", "it is empty"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, name, text, cause):
    _, (problem,) = read(tmp_path, name, text)

    assert cause in problem.cause


def documents(keys, words):
    leaves = st.sampled_from([None, True, 0, 1.5, 2**70, "", " ", "a", "a, b", "{", "\0", "[x", *words.split()])
    keys = st.sampled_from(keys.split())
    values = st.recursive(leaves, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=4))
    return st.dictionaries(keys, values, max_size=5)


FIELDS = documents(
    "name kind id description tools result function inputSchema parameters properties required type $ref in schema "
    "requestBody content responses 200 tags annotations server depends_on skillContent available metadata openclaw "
    "requires bins os install formula stripComponents prerequisites globs triggers categories",
    "tool skill object path #/paths #/paths/~1a/get #/x brew",
)
FILES = {
    "tools.json": lambda fields: json.dumps([{"name": "a", "description": "b"} | fields]),
    "tools.yaml": json.dumps,
    "openapi.json": lambda fields: json.dumps({"openapi": "3.1", "paths": {"/a": {"get": fields} | fields}}),
    "CAPABILITY.yaml": lambda fields: json.dumps({"name": "a", "kind": "tool", "description": "b"} | fields),
    "SKILL.md": lambda fields: f"---\n{json.dumps(fields)}\n---\nBody",
}


@seed(4)
@settings(max_examples=150, deadline=None, database=None)
@given(FIELDS)
def test_no_value_in_any_field_stops_the_rest_or_cannot_be_stored(fields):
    with tempfile.TemporaryDirectory() as root:
        for name, write in FILES.items():
            Path(root, name.replace(".", "-")).mkdir()
            Path(root, name.replace(".", "-"), name).write_text(write(fields))
        capabilities, _ = read_all([root, {"name": "sound", "description": "Loads."}])

    assert "tool:sound" in [each.id for each in capabilities]
    assert msgspec.json.decode(msgspec.json.encode(capabilities), type=list[CapabilityDescriptor]) == capabilities


@seed(4)
@settings(max_examples=150, deadline=None, database=None)
@given(
    documents(
        "sources path label model index_dir profile profiles budget pins presets preset skills names dirs agents "
        "exclude entries env enabled settings version",
        "all none balanced ~nobody",
    )
)
def test_any_config_either_loads_or_is_refused_by_name(fields):
    file = Path("discovery.yaml").absolute()
    file.write_text(json.dumps(fields))
    try:
        outcome = load_config().path
    except InputError as error:
        outcome = error
    assert str(outcome).startswith(str(file))
