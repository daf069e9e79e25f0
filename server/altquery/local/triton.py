"""A real Triton on loopback, from NVIDIA's PyTriton wheel. It has the Python backend only."""

import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from tritonclient.grpc import InferenceServerClient
from tritonclient.utils import InferenceServerException

from altquery.errors import NotFound, Unavailable
from altquery.local.process import LOOPBACK, LocalServer, free_port, scratch_folder, supervised

_INSTALL = 'Run `pip install ".[triton]"` in altquery\'s folder (Linux only).'


@contextmanager
def local_triton(repository: Path, port: int = 8001) -> Iterator[LocalServer]:
    """`repository` is a bundle's CPU model repository. Port 0 picks a free one."""
    home, stub = _installation()
    if not repository.is_dir():
        raise NotFound(f"There is no Triton model repository at {repository}.")
    port = free_port("Triton", port)
    address = f"{LOOPBACK}:{port}"
    scratch = scratch_folder()
    backend = scratch / "python"
    backend.mkdir()
    for file in (*(home / "backends" / "python").glob("*.*"), stub):
        (backend / file.name).symlink_to(file)
    # Triton's Python writes __pycache__ beside model.py even with PYTHONDONTWRITEBYTECODE set.
    # A bundle is immutable, so Triton gets folders of its own with links to the bundle's files.
    links = scratch / "models"
    links.mkdir()
    for file in filter(Path.is_file, repository.rglob("*")):
        link = links / file.relative_to(repository)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file.resolve())
    command = [
        str(home / "bin" / "tritonserver"),
        f"--model-repository={links}",
        f"--backend-directory={scratch}",
        f"--backend-config=python,shm-region-prefix-name={scratch.name}",
        "--disable-auto-complete-config",
        f"--grpc-address={LOOPBACK}",
        f"--grpc-port={port}",
        "--allow-http=false",
        "--allow-metrics=false",
        "--exit-timeout-secs=5",
        "--log-info=false",  # its tables would bury the cause of a failed start
    ]
    environment = {
        # The backend embeds Python, and finds this environment's packages and libpython by these.
        "PATH": _prepended("PATH", str(Path(sys.executable).parent)),
        "LD_LIBRARY_PATH": _prepended("LD_LIBRARY_PATH", sysconfig.get_config_var("LIBDIR")),
        "OMP_NUM_THREADS": "1",
        "AWS_EC2_METADATA_DISABLED": "true",  # Triton contains cloud SDKs
    }
    with supervised(
        "Triton",
        command,
        address=address,
        ready=lambda: _is_ready(address),
        scratch=scratch,
        environment=environment,
    ) as server:
        yield server


def _installation() -> tuple[Path, Path]:
    """Triton's folder, and its launcher for this version of Python."""
    package = find_spec("pytriton")
    if package is None or package.origin is None:
        raise Unavailable(f"Triton is not installed. {_INSTALL}")
    if not np.__version__.startswith("1."):
        raise Unavailable(f"Triton returns empty outputs with numpy {np.__version__}. {_INSTALL}")
    home, python = Path(package.origin).with_name("tritonserver"), sysconfig.get_python_version()
    stub = home / "python_backend_stubs" / python / "triton_python_backend_stub"
    if not stub.exists():
        raise Unavailable(f"This Triton cannot run under Python {python}. Use Python 3.11 or 3.12.")
    return home, stub


def _prepended(variable: str, folder: str) -> str:
    return os.pathsep.join(filter(None, [folder, os.environ.get(variable)]))


def _is_ready(address: str) -> bool:
    try:
        with InferenceServerClient(address, channel_args=[("grpc.enable_http_proxy", 0)]) as client:
            return bool(client.is_server_ready(client_timeout=2))
    except InferenceServerException:
        return False
