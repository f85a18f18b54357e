"""The folders that hold skills, in order of precedence, and how far each of them is trusted."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

StrPath = str | os.PathLike[str]

_WORKSPACE_FOLDERS = ("skills", ".agents/skills", ".agent/skills", ".claude/skills", ".codex/skills")
_WORKSPACE_MANIFESTS = (".agentos/capabilities", ".wunderland/capabilities")


@dataclass(frozen=True, slots=True)
class Root:
    """A folder or a file to read, with what a bare path cannot say."""

    path: StrPath
    label: str | None = None
    """Becomes the `source` of what it holds. By default, the name of the folder or file."""
    server: str | None = None
    """The server of its tools, for those that name none."""
    optional: bool = False
    """Whether it may be missing."""
    within: tuple[str, ...] | None = None
    """The real folders that it, and the links in it, must stay in. None for a root that the user named or owns."""


def is_within(real_path: str, folders: Iterable[str]) -> bool:
    """Whether a path, with its links already resolved, is one of `folders` or lies below one."""
    return any(real_path == folder or real_path.startswith(folder.rstrip(os.sep) + os.sep) for folder in folders)


def workspace_folders(start: StrPath | None = None) -> list[Path]:
    """The working folder and its parents up to the root of its repository, which is the workspace.

    Outside a repository the working folder stands alone. A home folder under version control does not count as one.
    """
    here, home = Path(start or Path.cwd()).resolve(), Path.home().resolve()
    chain = [here, *(parent for parent in here.parents if not home.is_relative_to(parent))]
    depth = next((depth for depth, folder in enumerate(chain) if (folder / ".git").exists()), 0)
    return chain[: depth + 1]


def user_roots() -> list[Root]:
    """The user's own skill folders, then the machine's."""
    home = Path.home()

    def moved(variable: str, default: str) -> Path:
        return Path(os.environ.get(variable) or home / default).expanduser()

    def listed(variable: str) -> list[Path]:
        return [Path(path).expanduser() for path in os.environ.get(variable, "").split(os.pathsep) if path]

    codex = moved("CODEX_HOME", ".codex") / "skills"
    own = [
        *listed("AGENTOS_SKILLS_DIR"),
        home / ".agents/skills",
        home / ".agent/skills",
        moved("CLAUDE_CONFIG_DIR", ".claude") / "skills",
        codex,
        moved("OPENCLAW_STATE_DIR", ".openclaw") / "skills",
        home / ".opencrabs/skills",
        *sorted(home.glob(".opencrabs/projects/*/skills")),
        moved("HERMES_HOME", ".hermes") / "skills",
        *(home / folder for folder in _WORKSPACE_MANIFESTS),
        *listed("WUNDERLAND_CAPABILITY_DIRS"),
    ]
    shared = [codex / ".system", Path("/etc/claude-code/.claude/skills"), Path("/etc/codex/skills")]
    return [Root(path, "user" if path in own else "system", optional=True) for path in (*own, *shared)]


class Confinement:
    """What a folder or a config that was merely found may read: the workspace and the user's own skill folders."""

    def __init__(self, workspace: Path) -> None:
        self.workspace = str(workspace)
        self._own = tuple(os.path.realpath(root.path) for root in user_roots())

    def limits(self, path: StrPath) -> tuple[str, ...] | None:
        """The `within` of a root at `path`. The links in the user's own folders are the user's, and are followed."""
        return None if is_within(os.path.realpath(path), self._own) else (self.workspace, *self._own)


def usual_roots(start: StrPath | None = None) -> list[Root]:
    """The folders of the known harnesses: the workspace's, nearest first, then the user's."""
    folders, own = workspace_folders(start), user_roots()
    confinement = Confinement(folders[-1])
    owned = {root.path for root in own}
    paths = [folder / name for folder in folders for name in (*_WORKSPACE_FOLDERS, *_WORKSPACE_MANIFESTS)]
    found = [Root(path, "workspace", optional=True, within=confinement.limits(path)) for path in paths]
    return [root for root in found if root.path not in owned] + own
