"""Installing a program from conda-forge, once, with no conda on the machine."""

import asyncio
import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

from altquery.errors import Unavailable

_DONE = ".installed"  # written last, so a folder without it is an install that was cut short


def install(specs: list[str], prefix: Path) -> None:
    if (prefix / _DONE).exists():
        return
    print(f"Installing {specs[0]} from conda-forge into {prefix} (first use only).", file=sys.stderr)
    # A process of its own can be interrupted, needs no event loop here, and can have its own umask.
    command = [sys.executable, "-P", "-m", __name__, str(prefix), *specs]
    installer = subprocess.run(command, capture_output=True, text=True, umask=0o022)
    if not (prefix / _DONE).exists():
        raise Unavailable(f"{specs[0]} could not be installed from conda-forge: {installer.stderr.strip()}")


async def _install(specs: list[str], prefix: Path) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, cache_dir=prefix.with_name("packages"), show_progress=False)


def _install_once(specs: list[str], prefix: Path) -> None:
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_name("install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / _DONE).exists():
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_install(specs, prefix))
            (prefix / _DONE).touch()


if __name__ == "__main__":
    try:
        _install_once(sys.argv[2:], Path(sys.argv[1]))
    except Exception as error:  # rattler's errors share no base class
        sys.exit(str(error))
