"""What a skill's frontmatter says beyond its searchable text."""

import msgspec


class InstallSpec(msgspec.Struct, frozen=True, omit_defaults=True):
    """One way to get a program that a skill needs. It is shown to the user, and never run."""

    kind: str
    """`brew`, `cask`, `apt`, `node`, `go`, `uv` or `download`."""
    target: str
    """The formula, package, module or URL."""
    id: str | None = None
    label: str | None = None
    bins: tuple[str, ...] = ()
    os: tuple[str, ...] = ()
    sha256: str | None = None
    archive: str | None = None
    extract: bool | None = None
    strip_components: int | None = None
    target_dir: str | None = None


class SkillTraits(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A skill's requirements and invocation flags, the same for every dialect."""

    model_invocable: bool = True
    user_invocable: bool = True
    enabled: bool = True

    os: tuple[str, ...] = ()
    """The platforms it runs on, spelled as `sys.platform` does. Empty means all."""
    bins: tuple[str, ...] = ()
    any_bins: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    config: tuple[str, ...] = ()
    """Dotted paths into the host's settings, each of which must be on."""
    always: bool = False
    """Waives `bins`, `any_bins`, `env` and `config`."""
    fallback_for: tuple[str, ...] = ()
    """The skill stands in for these tools, and is not offered to a host that has one."""

    secrets: tuple[str, ...] = ()
    """Ids or variable names of the secrets it uses. They do not decide availability."""
    primary_env: str | None = None
    """The variable that the `api_key` of its config entry stands for."""
    key: str | None = None
    """The key of its config entry, if that is not its name."""
    install: tuple[InstallSpec, ...] = ()

    globs: tuple[str, ...] = ()
    """The path gate refuses the first call that touches one of these."""
    paths: tuple[str, ...] = ()
    """The files it is meant for. They block nothing."""
    review_gate: bool = False
    """The user must approve before the skill causes a side effect."""
    allowed_tools: tuple[str, ...] = ()
    """Permissions for the host to grant. They are not prerequisites."""

    arguments: tuple[str, ...] = ()
    argument_hint: str | None = None
    command_tool: str | None = None
    """The tool that its slash command calls directly, without the model."""

    display_name: str | None = None
    emoji: str | None = None
    homepage: str | None = None
    presumed_server: str | None = None
    """For a tool of a saved reply or an API document that names no server: what its file's name suggests."""
    checksum: int = 0
    """A hash of the file's text, by which copies of one skill are told from namesakes."""


NO_TRAITS = SkillTraits()

_PLATFORMS = {"macos": "darwin", "mac": "darwin", "osx": "darwin", "windows": "win32", "win": "win32"}


def platform_name(name: str) -> str:
    """A platform as `sys.platform` spells it: `macOS` is `darwin`."""
    return _PLATFORMS.get(name.lower(), name.lower())
