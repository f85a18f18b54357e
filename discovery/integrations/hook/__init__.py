"""`discovery hook`: answers one event of Claude Code or Codex.

It runs as a fresh process before every prompt and tool call, so each import waits until an event needs it.
"""

import gc
import json
import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

_LONGEST_LOG_BYTES = 1_000_000


def run(arguments: Sequence[str]) -> None:
    """Read an event from standard input, and print the answer, if any. Never raises: exit code 2 blocks a prompt."""
    whole_process = sys.argv[1:] == ["hook", *arguments]
    if whole_process and "--prepare" not in arguments:
        gc.disable()
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Starting its threads costs more than one query gains.
    try:
        from discovery.integrations.hook.events import answer
        from discovery.integrations.hook.options import parse_options

        options = parse_options(arguments)
        if options.prepare:
            from discovery.integrations.hook.opening import prepare

            prepare(options)
        elif output := answer(sys.stdin.buffer.read(), options):
            print(json.dumps({"hookSpecificOutput": output}), flush=True)
    except BaseException as error:
        _log(error)
    if whole_process:  # Unloading the model takes a sixth of the time, and a thread still at work could crash it.
        os._exit(0)


def _log(error: BaseException) -> None:
    """Hosts hide the standard error of a hook that succeeds, so the cause also goes to a file."""
    with suppress(Exception):
        import traceback

        from discovery.errors import DiscoveryError
        from discovery.folders import cache_dir

        cause = str(error) if isinstance(error, DiscoveryError) else f"{type(error).__name__}: {error}"
        print(f"discovery hook: {cause}", file=sys.stderr, flush=True)
        path = cache_dir() / "hook.log"
        path.parent.mkdir(parents=True, exist_ok=True)
        mode = "w" if path.exists() and path.stat().st_size > _LONGEST_LOG_BYTES else "a"
        with path.open(mode, encoding="utf-8", errors="replace") as log:
            print(time.strftime("%Y-%m-%d %H:%M:%S"), cause, file=log)
            if not isinstance(error, DiscoveryError):
                traceback.print_tb(error.__traceback__, file=log)
