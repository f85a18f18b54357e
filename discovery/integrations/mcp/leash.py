"""Runs a server's command, and ends its whole process group when the server or the gateway exits.

The SDK stops its children on a clean exit only, and a host may kill the gateway outright.
Usage, as the leader of a new POSIX session: python -I -S leash.py GATEWAY_PID COMMAND [ARGUMENT...]
"""

import os
import signal
import subprocess
import sys
import threading

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 1.0


def main(gateway: int, command: list[str]) -> None:
    """Wait for either process to end, ask the group to stop, then kill what is left of it."""
    signal.signal(signal.SIGTERM, lambda *_: None)  # Unlike SIG_IGN, a handler is not inherited.
    server = subprocess.Popen(command)
    os.close(0)
    os.close(1)
    waiter = threading.Thread(target=server.wait)
    waiter.start()
    while waiter.is_alive() and os.getppid() == gateway:
        waiter.join(_POLL_SECONDS)
    os.killpg(os.getpid(), signal.SIGTERM)
    waiter.join(_GRACE_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
