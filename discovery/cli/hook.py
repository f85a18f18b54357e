"""`discovery hook --help`. The command itself bypasses the argument parser: see `discovery.integrations.hook`."""

from discovery.cli.options import ConfigFile, From, IndexDir
from discovery.cli.serve import Deny, McpConfig


def hook(
    from_: From = None,
    config: ConfigFile = None,
    index_dir: IndexDir = None,
    mcp_config: McpConfig = None,
    deny: Deny = None,
) -> None:
    """Answer one Claude Code or Codex hook event, given as JSON on standard input. Always exits 0.

    Example: discovery hook --from ./skills < event.json
    """
