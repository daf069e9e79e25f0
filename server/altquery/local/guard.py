"""A small process that stands between altquery and a local server, and clears up after the server.

    python -m altquery.local.guard SCRATCH USER COMMAND...

It prints the server's process id, then waits for the server to end or for its own input to say
anything or to close. The input closes however altquery ends, so not even SIGKILL leaves a server.
"""

import os
import pwd
import select
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

_GRACE_SECONDS = 20


def as_user(name: str) -> dict[str, Any]:
    """What `subprocess` needs to run a command as this user. No name means the present one."""
    return {"user": name, "group": pwd.getpwnam(name).pw_gid, "extra_groups": []} if name else {}


def _guard(scratch: Path, user: str, command: list[str]) -> int:
    server = subprocess.Popen(
        command, cwd=scratch, stdin=subprocess.DEVNULL, stdout=sys.stderr, process_group=0, **as_user(user)
    )
    try:
        print(server.pid, flush=True)
        while server.poll() is None and not select.select([sys.stdin], [], [], 0.1)[0]:
            pass
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(_GRACE_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)  # its children too, which outlive a crash
        server.wait()
    return server.returncode if server.returncode >= 0 else 128 - server.returncode


def _clear(scratch: Path) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    for region in Path("/dev/shm").glob(f"{scratch.name}*"):
        region.unlink(missing_ok=True)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        sys.exit(_guard(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
    except OSError as error:
        sys.exit(str(error))
    finally:
        _clear(Path(sys.argv[1]))
