"""Words a skill's install specs as commands for this machine. Nothing here runs one."""

import re
import shlex

from discovery.skills.availability import Environment
from discovery.traits import InstallSpec, SkillTraits, platform_name

# Each kind's program, its command and the platforms it exists on, most preferred first.
_MANAGERS = {
    "brew": ("brew", "brew install", ("darwin", "linux")),
    "cask": ("brew", "brew install --cask", ("darwin",)),
    "apt": ("apt-get", "sudo apt-get install", ("linux",)),
    "uv": ("uv", "uv tool install", ()),
    "node": ("npm", "npm install --global --ignore-scripts", ()),
    "go": ("go", "go install", ()),
}
_PACKAGE = re.compile(r"[A-Za-z0-9@][\w@/.+=<>~^,\[\]-]*", re.ASCII)
_URL = re.compile(r"https?://[!-~]+")


def install_commands(traits: SkillTraits, machine: Environment) -> list[str]:
    """One command for each program that the skill needs and the machine lacks, where its specs offer one."""
    platform = platform_name(machine.platform)
    if traits.os and platform not in traits.os:
        return []
    needs = [(name,) for name in traits.bins] + ([traits.any_bins] if traits.any_bins else [])
    specs = sorted((spec for spec in traits.install if _fits(spec, platform)), key=lambda spec: _order(spec, machine))
    commands: list[str] = []
    for names in (names for names in needs if not any(map(machine.has_bin, names))):
        offers = [spec for spec in specs if set(spec.bins) & set(names)] or [spec for spec in specs if not spec.bins]
        commands += map(_command, offers[:1])
    return list(dict.fromkeys(commands))


def _fits(spec: InstallSpec, platform: str) -> bool:
    """A user will paste the command, so a target that could be taken for an option or a script is dropped."""
    if spec.os and platform not in spec.os:
        return False
    if spec.kind == "download":
        return bool(_URL.fullmatch(spec.target))
    if spec.kind not in _MANAGERS or not _PACKAGE.fullmatch(spec.target):
        return False
    platforms = _MANAGERS[spec.kind][2]
    return not platforms or platform in platforms


def _order(spec: InstallSpec, machine: Environment) -> tuple[int, int]:
    """A manager that is installed, then a download, then a manager that is not: on Linux, Homebrew last."""
    if spec.kind == "download":
        return 1, 0
    place = list(_MANAGERS).index(spec.kind)
    if machine.has_bin(_MANAGERS[spec.kind][0]):
        return 0, place
    return 2 + (spec.kind == "brew" and platform_name(machine.platform) != "darwin"), place


def _command(spec: InstallSpec) -> str:
    start = "curl --fail --location --remote-name" if spec.kind == "download" else _MANAGERS[spec.kind][1]
    return f"{start} {shlex.quote(spec.target)}"
