"""A real Triton, from NVIDIA's PyTriton wheel. It has the Python backend only."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tritonclient.grpc import InferenceServerClient
from tritonclient.utils import InferenceServerException

from altquery.errors import NotFound, Unavailable
from altquery.local.process import LOOPBACK, LocalServer, free_port, scratch_folder, supervised

_OWN_HOST = IPv4Address(LOOPBACK)
_MODELS = "models"  # in the scratch folder: the repository that Triton polls
_INSTALL = 'Run `pip install ".[triton]"` in altquery\'s folder (Linux only).'


@contextmanager
def local_triton(
    repository: Path,
    port: int = 8001,
    host: IPv4Address | IPv6Address = _OWN_HOST,
    probe_port: int | None = None,
) -> Iterator[LocalServer]:
    """`repository` is a bundle's CPU model repository. Port 0 picks a free one."""
    home, stub = _installation()
    if not repository.is_dir():
        raise NotFound(f"There is no Triton model repository at {repository}.")
    port = free_port("Triton", port, str(host))
    bound, own = (f"[{host}]", "[::1]") if host.version == 6 else (str(host), LOOPBACK)
    address = f"{own if host.is_unspecified else bound}:{port}"
    http = ["--allow-http=false"]
    if probe_port is not None:
        http = [f"--http-address={LOOPBACK}", f"--http-port={free_port('Triton', probe_port)}"]
    scratch = scratch_folder()
    backend = scratch / "python"
    backend.mkdir()
    for file in (*(home / "backends" / "python").glob("*.*"), stub):
        (backend / file.name).symlink_to(file)
    (scratch / _MODELS).mkdir()
    add_models(scratch, repository)
    command = [
        str(home / "bin" / "tritonserver"),
        f"--model-repository={scratch / _MODELS}",
        # Not `explicit`, which would let any caller send Triton a model's code to run.
        "--model-control-mode=poll",
        "--repository-poll-secs=1",
        "--model-load-thread-count=8",  # a whole bundle at once
        f"--backend-directory={scratch}",
        f"--backend-config=python,shm-region-prefix-name={scratch.name}",
        "--disable-auto-complete-config",
        f"--grpc-address={bound}",
        f"--grpc-port={port}",
        "--grpc-max-connection-age=60000",  # servers then look the name up again, and find new replicas
        *http,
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


def add_models(scratch: Path, repository: Path) -> set[str]:
    """Offers them to the Triton of this scratch folder, which loads them shortly. Returns their names.

    They are copied, because a bundle may be replaced or removed while Triton runs.
    """
    names = {model.name for model in repository.iterdir() if model.is_dir()}
    missing = names - offered_models(scratch)
    with TemporaryDirectory(dir=scratch) as drafts:
        for name in missing:
            for file in filter(_is_model_file, (repository / name).rglob("*")):
                copy = drafts / file.relative_to(repository)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
                if copy.suffix == ".py":
                    # A file, so that Python cannot make the folder: Triton would see a change, and reload.
                    copy.with_name("__pycache__").touch()
        for name in missing:
            Path(drafts, name).rename(scratch / _MODELS / name)
    return names


def offered_models(scratch: Path) -> set[str]:
    return {model.name for model in (scratch / _MODELS).glob("*")}


def remove_model(scratch: Path, name: str) -> None:
    """Triton unloads it shortly, once its calls have ended."""
    with TemporaryDirectory(dir=scratch) as removed:
        (scratch / _MODELS / name).rename(Path(removed, name))


def connect(address: str) -> InferenceServerClient:
    return InferenceServerClient(address, channel_args=[("grpc.enable_http_proxy", 0)])


def _is_model_file(path: Path) -> bool:
    return path.is_file() and path.suffix != ".pyc"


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
        with connect(address) as client:
            return bool(client.is_server_ready(client_timeout=2))
    except InferenceServerException:
        return False
