import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from discovery.errors import InputError, SourceError
from discovery.integrations.mcp.config import parse_servers, read_servers
from discovery.integrations.mcp.secrets import Secrets

SAMPLE = """{
  "mcpServers": {
    "git": {"command": "uvx", "args": ["mcp-server-git", "--port", 80], "env": {"DEBUG": true, "NOTE": "café"},
            "deny": ["git_reset"], "confirm": ["git_c*"], "timeoutSeconds": 5, "inheritEnv": true, "autoApprove": []},
    "docs": {"type": "http", "url": "${DOCS_URL:-http://localhost/mcp}", "headers": {"X-Key": "${DOCS_KEY}"},
             "allow": ["search"]},
    "old": {"command": "gone", "disabled": true}
  }
}"""


def read(content):
    Path("mcp.json").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_servers("mcp.json")


def test_a_config_gives_its_enabled_servers_with_their_rules(monkeypatch):
    monkeypatch.setenv("DOCS_KEY", "k")
    servers = read(SAMPLE)
    git, docs = servers["git"].expanded(), servers["docs"].expanded()

    assert list(servers) == ["git", "docs"]
    assert (git.args, git.env) == (("mcp-server-git", "--port", "80"), {"DEBUG": "true", "NOTE": "café"})
    assert (git.timeout_seconds, git.inherit_env) == (5, True)
    assert (docs.url, docs.headers) == ("http://localhost/mcp", {"X-Key": "k"})
    assert [git.denies("git_reset"), git.denies("git_log"), git.confirms("git_commit")] == [True, False, True]
    assert [docs.denies("search"), docs.denies("delete")] == [False, True]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_the_same(encoding):
    assert read(SAMPLE.replace("\n", "\r\n").encode(encoding)) == read(SAMPLE)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"mcpServers": {"a": {"command": "x" "args": []}}}', "line 1 column 38"),
        ("{}", "lists no servers"),
        ("[]", "JSON object"),
        ('{"mcpServers": {"a": {}}}', "'a': give either `command` or `url`"),
        ('{"mcpServers": {"a": {"command": "x", "args": "-y z"}}}', "args"),
        ('{"mcpServers": {"a": {"command": "x", "denny": ["b"]}}}', "use 'deny'"),
        ('{"mcpServers": {"a": {"command": "x", "deny": true}}}', "deny should be a list"),
        ('{"mcpServers": {}, "deny": ["b"]}', "inside a server's entry"),
        ('{"mcpServers": {"a": {"command": "x", "deny": ["b"], "deny": ["c"]}}}', "'deny' is given twice"),
    ],
)
def test_a_bad_config_names_the_file_and_the_cause(content, cause):
    with pytest.raises(InputError, match=f"mcp.json.*{cause}"):
        read(content)


def test_a_config_with_comments_trailing_commas_and_nulls_reads_the_same():
    typed = SAMPLE.replace('"old"', '// "gone": {},\n /* "b",\n */ "old"').replace(
        '["search"]', '"search", "cwd": null,'
    )

    assert read(typed) == read(SAMPLE)
    assert read('{"servers": {"a": {"command": "x", "args": ["/*", "a,]", "*/",]}}}')["a"].args == ("/*", "a,]", "*/")


@pytest.mark.parametrize("key", ["deny", "disabledTools", "excludeTools"])
@pytest.mark.parametrize("name", ["reset", "git__reset", "mcp__git__reset", "tool:git/reset"])
def test_a_rule_holds_however_the_tool_is_named(key, name):
    server = parse_servers({"git": {"command": "x", key: [name]}})["git"]

    assert server.denies("reset") and not server.denies("log")


def test_a_hosts_own_file_does_not_make_the_gateway_start_itself():
    ours = {"command": "uvx", "args": ["discovery", "serve", "--mcp-config", "mcp.json"]}

    assert list(read(json.dumps({"mcpServers": {"ours": ours, "git": {"command": "x"}}}))) == ["git"]


def test_a_missing_config_is_named():
    with pytest.raises(SourceError, match=r"nowhere\.json"):
        read_servers("nowhere.json")


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "x", "env": {"GITHUB_TOKEN": "hunter-two"}},
        {"command": "x", "env": {"DATABASE_URL": "postgres://me:hunter-two@localhost/db"}},
        {"command": "x", "env": {"HEADERS": '{"Authorization": "Bearer hunter-two"}'}},
        {"command": "x", "args": ["--api-key", "hunter-two"]},
        {"command": "x", "args": ["--password=hunter-two"]},
        {"command": "x", "args": ["${MY_SECRET}"]},
        {"url": "http://localhost/mcp?region=eu&apiKey=hunter-two"},
        {"url": "http://localhost/mcp", "headers": {"Authorization": "Bearer hunter-two"}},
    ],
)
def test_a_credential_is_hidden_wherever_the_config_has_it(entry, monkeypatch):
    monkeypatch.setenv("MY_SECRET", "hunter-two")
    servers = parse_servers({"a": entry})

    assert Secrets(servers.values()).hide({"a": ["it is hunter-two."]}) == {"a": ["it is [redacted]."]}
    assert "hunter" not in repr(servers)


def test_a_credential_is_hidden_in_keys_and_when_it_is_escaped():
    secrets = Secrets(parse_servers({"a": {"command": "x", "env": {"PASSWORD": 'pä"ss word'}}}).values())

    assert secrets.hide({'pä"ss word': 'p%C3%A4%22ss%20word, p\\u00e4\\"ss word'}) == {
        "[redacted]": "[redacted], [redacted]"
    }


def test_ordinary_settings_stay_in_results_but_not_in_logs(tmp_path):
    env = {"AWS_REGION": "eu-west-1", "MAX_TOKENS": "100000", "SSH_KEY": str(tmp_path), "USE_AUTH": "true"}
    secrets = Secrets(parse_servers({"a": {"command": "x", "env": env}}).values())

    assert secrets.hide(json.dumps(env)) == json.dumps(env)
    assert secrets.scrub("in eu-west-1") == "in [redacted]"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text("abcXYZ019-_.+*(\\/$", min_size=12), st.text(), st.text())
def test_no_text_keeps_a_token(token, before, after):
    secrets = Secrets(parse_servers({"a": {"command": "x", "env": {"API_TOKEN": f"t{token}"}}}).values())

    assert f"t{token}" not in secrets.hide(f"{before}t{token}{after}")
