import csv
import io
import json
import random

import pytest

from discovery.errors import InputError
from discovery.evaluation.labels import read_requests

EXPECTED = [
    ("charged twice, café", ["skill:refund", "tool:list_charges"]),
    ("thanks", []),
    ("rain?", ["tool:sky/get_weather"]),
]
JSON_LINES = [
    '{"query": "charged twice, café", "relevant": ["refund", "listCharges"]}',
    '{"query": "thanks", "relevant": []}',
    '{"query": "rain?", "relevant": "get_weather"}',
]


@pytest.fixture
def read(engine, tmp_path):
    def run(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_requests([path], engine.capabilities)

    return run


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", "\n".join(JSON_LINES)),
        ("a.jsonl", "\ufeff# mine\r\n" + "\r\n\r\n".join(JSON_LINES)),
        ("a.json", f"[{','.join(JSON_LINES)},]"),
        ("a.csv", 'query,relevant\n"charged twice, café","refund, list_charges"\nthanks,\nrain?,get_weather\n'),
        (
            "A.CSV",
            "\ufeffsep=;\r\nMy requests;;\r\n;;\r\nRequest;Expected skills;Note\r\n"
            'charged twice, café;"refund\nlist_charges";x\r\n;;\r\nthanks;none;\r\nrain? ; get_weather ;\r\n',
        ),
        ("a.tsv", "tools\tprompt\nrefund|list_charges\tcharged twice, café\n\tthanks\nsky/get_weather\train?"),
    ],
)
def test_every_way_of_saving_gives_the_same_requests(read, name, content):
    assert [(request.query, request.relevant) for request in read(name, content)] == EXPECTED


@pytest.mark.parametrize("delimiter", ",;\t")
def test_any_text_survives_a_spreadsheet(read, delimiter):
    rng = random.Random(0)
    queries = ["x" + "".join(rng.choices("ab ,;\t\"'\n|é語\u2028", k=12)) + "y" for _ in range(100)]
    csv.writer(sheet := io.StringIO(), delimiter=delimiter).writerows(
        [("query", "relevant"), *((query, "refund") for query in queries)]
    )

    assert [request.query for request in read("a.csv", sheet.getvalue())] == queries


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"query": "x"}\n{"query": "x", "relevant": ["refnud"]}', "line 2: .*Did you mean refund"),
        ("a.jsonl", '{"query": "x"}\n{"query": "x"', "line 2: invalid JSON"),
        ("a.jsonl", '{"relevant": []}', "needs a `query`"),
        ("a.jsonl", '{"query": "x", "relevant": [3]}', "Labels must be names"),
        ("a.jsonl", '{"query": "x", "history": ["hi"]}', "`history` must be a list of messages"),
        ("a.jsonl", '{"query": "x", "relevant": "refund", "irrelevant": "refund"}', "both as needing"),
        ("a.jsonl", "", "no requests"),
        ("a.csv", "query,relevant\ntwice, help,refund", "row 2 has more cells"),
        ("a.csv", "text,relevant\nx,refund", "no header row has a `query`"),
        ("a.csv", "query,skill,tool\nx,refund,", "both 'skill' and 'tool'"),
        ("a.csv", "query\ncafé".encode("cp1252"), "save it as UTF-8"),
        ("a.xlsx", "PK", "save it as one of these"),
        ("a.json", '[{"query": "x", "should_trigger": true}]', "for no skill of this catalog"),
        ("refund.json", '[{"query": "x", "should_trigger": "maybe"}]', "must be true or false"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


def test_a_plain_list_has_no_labels(read):
    requests = read("a.txt", "order pizza\n\nhello\n")

    assert [(request.query, request.has_labels) for request in requests] == [("order pizza", False), ("hello", False)]


def test_trigger_evals_are_about_the_skill_beside_them(make_engine, write_skill, tmp_path):
    cases = {
        "merge": [{"query": "join these", "should_trigger": True}, {"query": "cut it", "should_trigger": False}],
        "split": {"queries": [{"q": "cut it", "expect": "trigger"}, {"q": "hello", "expect": "no-trigger"}]},
    }
    for name, written in cases.items():
        folder = write_skill(tmp_path, name, f"{name} files").parent / "evals"
        folder.mkdir()
        (folder / "triggers.json").write_text(json.dumps(written))

    requests = read_requests([tmp_path], make_engine([tmp_path]).capabilities)

    assert [(request.query, request.relevant, request.irrelevant) for request in requests] == [
        ("join these", ["skill:merge"], []),
        ("cut it", ["skill:split"], ["skill:merge"]),
        ("hello", None, ["skill:split"]),
    ]


def test_repeated_ids_are_made_distinct(read):
    assert len({request.id for request in read("a.csv", "id,query\n1,a\n1,b\n,c")}) == 3
