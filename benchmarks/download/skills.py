"""Converters for the sets of skills."""

import hashlib
import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import PurePosixPath

import yaml

from benchmarks.download.rows import Converted, Row, query, split
from benchmarks.download.upstream import Repository, Upstream

_TRIGGER_REPOSITORIES = {
    "product-on-purpose/pm-skills": "69df49c3eff24b3fa1a29d0bd6a35ae400af4f3e",
    "SalesforceCommerceCloud/b2c-developer-tooling": "4dee938cd4c2d5fd48c6ebc85ee99abf432529ff",
    "elevenlabs/skills": "a3bbe2104f3c9828bfa4014149f755753842a1d0",
    "aws-samples/sample-apex-skills": "83a898b67366ca8d4ec5091dcf0a4478b3eb4a01",
    "mongodb/agent-skills": "a2bc4ec7f97c9acd0f73eac0b4e2425115f33b62",
}
_TRIGGER_SKILLS = r"(?!(.*/)?(\.|skill-creator|library/|docs/|tools/|test))(skills/.*|[^/]+)/SKILL\.md"
_TRIGGER_FILES = r"(?!.*workspace/).*/(trigger[-_]evals?|triggering|trigger-fixtures)\.json"
_DISTRACTOR_REPOSITORIES = {
    "TerminalSkills/skills": "7a5cc96749b07bcbd33d4f27e98a26a3dba456ca",
    "github/awesome-copilot": "ab7544d03d4c49fdd07f5958e1888ad39c4118e2",
    "NVIDIA/skills": "7149a886d50da8db72cdc1f20ff01cefeadfe6a9",
    "GPTomics/bioSkills": "22e33bfccedd4ffdc454651ae2ef6b7b210ee5ff",
    "mohitagw15856/pm-claude-skills": "f4e8863c138607e17634ae85c79d5f6a68b76125",
    "alirezarezvani/claude-skills": "7d493fed97e4d57553630e1a2432c1c02bf5b2b3",
    "anthropics/knowledge-work-plugins": "5267cf7bff3031921d4474b8e8f86ad02d2b8f6d",
    "wshobson/agents": "367cb6a4a182cf7e9b0a17c9429f7411ddd9cf35",
}
_DISTRACTORS = 1278
_PROPRIETARY = {"pdf", "docx", "pptx", "xlsx", "gh-cli", "jax-skills", "pddl-skills", "image_editing"}
_FRONTMATTER = re.compile(r"\s*---\s*\n(.*?)\n---[^\n]*\n(.*)", re.DOTALL)


def skill_triggers(upstream: Upstream) -> Converted:
    """The requests that maintainers say should trigger one of their skills.

    The published set also has requests that need no skill. Upstream only says "not this skill", so they can't be
    derived from it, and are left out.
    """
    corpus: list[Row] = []
    queries: dict[str, Row] = {}
    for source, commit in _TRIGGER_REPOSITORIES.items():
        repo = upstream(source, commit)
        ids = {}
        for path in repo.paths(_TRIGGER_SKILLS):
            folder = PurePosixPath(path).parent.name
            if row := _skill(f"{source}:{folder}", repo.text(path)):
                ids[folder] = row["id"]
                corpus.append(row)
        for text, label, folder in _trigger_labels(repo, ids):
            id = f"{source.partition('/')[0]}-{hashlib.md5(text.encode()).hexdigest()[:8]}"
            labels = queries.setdefault(id, query(id, text, [], source=source)).setdefault(label, [])
            labels += [] if ids[folder] in labels else [ids[folder]]
    sound = (row for row in queries.values() if set(row["relevant"]).isdisjoint(row.get("irrelevant", ())))
    return Converted(corpus, split(row for row in sound if row["relevant"]))


def skillsbench(upstream: Upstream) -> Converted:
    """SkillsBench's tasks and their skills, among unrelated skills.

    The unrelated skills are as many as in the published set, but are another sample.
    """
    usage = upstream("UCSB-NLP-Chang/Skill-Usage", "03446d16f7b659ccc93ac5bd512f62e9b7fabb45")
    router = upstream("zhengyanzhao1997/SkillRouter", "93ef3b1fc643834b6bca90e2f009fb6ee89fa50a")
    skills: dict[str, Row] = {}
    for path in usage.paths(r"tasks/[^/]+/environment/skills/[^/]+/(?i:SKILL)\.md"):
        folder = PurePosixPath(path).parent.name
        if folder not in _PROPRIETARY and (row := _skill(folder, usage.text(path))):
            skills.setdefault(folder, row)
    labels = router.json("data/eval_core/relevance.json")
    queries = []
    for task in router.lines("data/eval_core/tasks.jsonl"):
        label = labels[task["task_id"]]
        names = [id.removeprefix("gt/") for id in label["core_gt_ids"]]
        if label["task_type"] != "generic_only" and (relevant := [name for name in names if name in skills]):
            queries.append(query(task["task_id"], task["instruction_text"], relevant))
    distractors = _distractors(upstream, taken={row["name"] for row in skills.values()} | set(skills))
    corpus = [*skills.values(), *islice(distractors, _DISTRACTORS)]
    return Converted(sorted(corpus, key=lambda row: _shuffled(row["id"])), split(queries))


def _skill(id: str, text: str) -> Row | None:
    """A skill's row, or None if its frontmatter is not valid or has no description."""
    match = _FRONTMATTER.match(text)
    try:
        fields = yaml.safe_load(match[1]) if match else None
    except yaml.YAMLError:
        return None
    if not isinstance(fields, dict) or not isinstance(fields.get("description"), str):
        return None
    name, description = str(fields.get("name", id)), fields["description"].strip()
    return {"id": id, "kind": "skill", "name": name, "description": description, "content": match[2].strip()}


def _trigger_labels(repo: Repository, skills: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """Each request, `relevant` or `irrelevant`, and the folder of the skill that this is said of."""
    for path in repo.paths(_TRIGGER_FILES):
        folder = next((part for part in reversed(path.split("/")) if part in skills), None)
        if folder is None:
            continue
        cases = repo.json(path)
        for case in cases["queries"] if isinstance(cases, dict) else cases:
            text = (case.get("query") or case.get("prompt") or case["q"]).strip()
            triggers = case.get("should_trigger") or case.get("expect") == "trigger"
            yield text, "relevant" if triggers else "irrelevant", folder
            if case.get("near_miss_of") in skills:
                yield text, "relevant", case["near_miss_of"]


def _distractors(upstream: Upstream, taken: set[str]) -> Iterator[Row]:
    """Skills with distinct names that are not in `taken`, in a fixed random order."""
    repos = {source: upstream(source, commit) for source, commit in _DISTRACTOR_REPOSITORIES.items()}
    files = [(source, path) for source, repo in repos.items() for path in repo.paths(r".*/SKILL\.md")]
    names = set(taken)
    for source, path in sorted(files, key=lambda file: _shuffled(":".join(file))):
        row = _skill(f"{source}:{PurePosixPath(path).parent}", repos[source].text(path))
        if row and row["name"] not in names:
            names.add(row["name"])
            yield row


def _shuffled(id: str) -> bytes:
    return hashlib.sha256(id.encode()).digest()
