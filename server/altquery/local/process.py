"""Starting a local server, waiting until it answers, and stopping it."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from altquery.errors import BadInput, Unavailable

LOOPBACK = "127.0.0.1"
_START_SECONDS = 240


@dataclass(frozen=True)
class LocalServer:
    name: str
    address: str
    pid: int
    scratch: Path
    _guard: subprocess.Popen[bytes]
    _log: IO[bytes]

    def wait(self, seconds: float | None = None) -> None:
        """Blocks for so long, or until interrupted. Raises Unavailable if the server ends first."""
        try:
            status = self._guard.wait(seconds)
        except subprocess.TimeoutExpired:
            return
        raise Unavailable(f"{self.name} stopped with exit status {status}. {_tail(self._log)}")


def free_port(name: str, port: int, host: str = LOOPBACK) -> int:
    """`port` if nothing listens there, or any free port for 0."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno or 0) if isinstance(error, OSError) else "No such port"
        raise BadInput(f"{name} cannot listen on port {port}: {cause}. Choose another port.") from error


def scratch_folder(parent: Path | None = None) -> Path:
    """A folder for one run. It is removed with the server, as is shared memory that starts with its name."""
    return Path(tempfile.mkdtemp(prefix="altquery-", dir=parent))


@contextmanager
def supervised(
    name: str,
    command: Sequence[str | Path],
    *,
    address: str,
    ready: Callable[[], bool],
    scratch: Path,
    environment: Mapping[str, str],
    user: str = "",
) -> Iterator[LocalServer]:
    with tempfile.TemporaryFile() as log:
        guard = subprocess.Popen(
            [sys.executable, "-P", "-m", "altquery.local.guard", scratch, user, *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env={**os.environ, **environment},
            start_new_session=True,  # Ctrl-C reaches only altquery, which stops things in order
        )
        try:
            assert guard.stdout
            pid = guard.stdout.readline()
            deadline = time.monotonic() + _START_SECONDS
            while guard.poll() is None and not (pid and ready()):
                if time.monotonic() > deadline:
                    raise Unavailable(f"{name} was not ready within {_START_SECONDS} s. {_tail(log)}")
                time.sleep(0.1)
            if guard.returncode is not None:
                raise Unavailable(f"{name} failed to start. {_tail(log)}")
            yield LocalServer(name, address, int(pid), scratch, guard, log)
        finally:
            guard.communicate(b"stop")


def _tail(log: IO[bytes]) -> str:
    """The last lines, without the stack frames that would crowd out the cause."""
    size = os.fstat(log.fileno()).st_size
    text = os.pread(log.fileno(), 65536, max(0, size - 65536)).decode(errors="replace")
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("\t")]
    return "Its log ends:\n" + "\n".join(f"  {line[:400]}" for line in lines[-15:])
