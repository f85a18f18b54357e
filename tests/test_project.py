import ast
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from discovery.cli import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
STAGES = [{"sources", "skills", "config"}, {"index"}, {"ranking"}, {"context"}, {"integrations", "evaluation"}, {"cli"}]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def test_no_stage_imports_a_later_one():
    order = {name: place for place, names in enumerate(STAGES) for name in names}
    assert {path.parent.name for path in ROOT.glob("discovery/*/__init__.py")} == set(order)
    wrong = []
    for path in ROOT.glob("discovery/**/*.py"):
        stage = path.relative_to(ROOT / "discovery").parts[0]
        if stage in ("engine.py", "__init__.py", "__main__.py"):
            continue
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for module in (f"{getattr(node, 'module', '')}.{alias.name}".strip(".") for alias in node.names):
                    package, target, *_ = [*module.split("."), ""]
                    place = order["integrations"] if target in ("engine", "Engine") else order.get(target, -1)
                    if package == "discovery" and place > order.get(stage, -1):
                        wrong.append(f"{path.relative_to(ROOT)} imports {module}")

    assert wrong == []


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_the_python_examples_run(page, example):
    shutil.copytree(example, "index")
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), namespace)

    assert len(namespace) > 2


def test_the_readme_shows_real_output(example, capsys, cli):
    shutil.copytree(example, "index")
    exec(blocks(PAGES[0], "python")[0], {})
    assert capsys.readouterr().out == blocks(PAGES[0], "text")[0]

    lines = [line for block in blocks(PAGES[0], "sh") for line in block.splitlines() if line.startswith("discovery ")]
    runs = [cli(*shlex.split(line, comments=True)[1:]) for line in lines if not re.search("serve|install|pick", line)]
    assert {run.code for run in runs} == {0}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(cli, command):
    assert f"discovery {command}" in " ".join(cli(command, "--help").out.partition("Example")[2].split())


def test_query_prints_json_and_reasons(cli, example):
    found = json.loads(cli("query", "refund a duplicate charge", "--from", example, "--json").out)

    assert {"ids", "overview", "text", "tokens"} <= set(found)
    assert found["ids"][0] == "skill:refund-duplicate-charge"
    assert "needed by" in cli("query", "refund a duplicate charge", "--from", example, "--explain").out


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_package_works_outside_the_checkout(source, tmp_path, example):
    def run(*command, **options):
        return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout

    clone, site = tmp_path / "clone", tmp_path / "site"
    for name in ("discovery", "index"):
        shutil.copytree(ROOT / name, clone / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, clone)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--wheel", clone)
        [target] = clone.glob("dist/*.whl")
        files = zipfile.ZipFile(target).namelist()
        assert {name.split("/")[0] for name in files if ".dist-info" not in name} == {"discovery"}
        assert "discovery/py.typed" in files
    else:
        for step in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Test"]):
            run("git", *step, cwd=clone)
        target = f"git+{clone.as_uri()}"
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
        site,
        target,
    )
    environment = os.environ | {"PYTHONPATH": str(site)}

    assert str(site) in run(sys.executable, "-c", "import discovery; print(discovery.__file__)", env=environment)
    assert "create_refund" in run(
        site / "bin" / "discovery", "query", "refund a charge", "--from", example, env=environment
    )
