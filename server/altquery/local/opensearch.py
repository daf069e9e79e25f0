"""A real single-node OpenSearch on loopback, installed on first use."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from platformdirs import PlatformDirs

from altquery.errors import BadInput
from altquery.local.conda import install
from altquery.local.guard import as_user
from altquery.local.process import LOOPBACK, LocalServer, free_port, scratch_folder, supervised


@contextmanager
def local_opensearch(
    port: int = 9200, data: Path | None = None, version: str = "3.5.0"
) -> Iterator[LocalServer]:
    """Port 0 picks a free one. Indices persist in `data`, by default a folder of the user's."""
    if not re.fullmatch(r"\d+\.\d+\.\d+", version):
        raise BadInput(f"{version!r} is not an OpenSearch version. Give one such as 3.5.0.")
    port = free_port("OpenSearch", port)
    # OpenSearch will not run as root, and `nobody` cannot enter root's home, so root uses system folders.
    user = "nobody" if os.geteuid() == 0 else ""
    folders, name = PlatformDirs("altquery"), f"opensearch-{version}"
    prefix = (folders.site_cache_path if user else folders.user_cache_path) / name
    data = (data or (folders.site_data_path if user else folders.user_data_path) / name).resolve()
    _prepare_data(data, user)
    # OpenSearch 2 needs Java's security manager, which later JDKs have removed.
    install([f"opensearch={version}", "openjdk=21" if version.startswith("2.") else "openjdk=25"], prefix)
    home = prefix / "libexec" / "opensearch"
    _make_readable_folder(home / "plugins")
    scratch = scratch_folder(data)
    _configure(scratch, home, data, port)
    if user:
        for path in (scratch, *scratch.rglob("*")):
            shutil.chown(path, user)
    with supervised(
        "OpenSearch",
        [home / "bin" / "opensearch"],
        address=f"http://{LOOPBACK}:{port}",
        ready=lambda: _is_ready(port),
        scratch=scratch,
        environment={
            "OPENSEARCH_HOME": str(home),
            "OPENSEARCH_JAVA_HOME": str(prefix / "lib" / "jvm"),
            "OPENSEARCH_PATH_CONF": str(scratch / "config"),
            "OPENSEARCH_TMPDIR": str(scratch / "tmp"),
        },
        user=user,
    ) as server:
        yield server


def _make_readable_folder(folder: Path) -> None:
    """Makes the folder and its missing parents so that another user can enter them, whatever the umask."""
    if not folder.is_dir():
        _make_readable_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)


def _prepare_data(data: Path, user: str) -> None:
    try:
        _make_readable_folder(data)
        if user and not any(data.iterdir()):  # a folder with someone's files in it is never given away
            shutil.chown(data, user)
    except OSError as error:
        raise BadInput(f"OpenSearch cannot keep its data in {data}: {error.strerror}.") from error
    if subprocess.run(["/bin/sh", "-c", 'test -w "$0"', data], **as_user(user)).returncode:
        raise BadInput(
            f"OpenSearch runs as {user or 'you'} and cannot write to {data}. "
            "Choose a new or empty folder that this user can reach, such as one in /var/tmp."
        )


def _configure(scratch: Path, home: Path, data: Path, port: int) -> None:
    (scratch / "tmp").mkdir()
    config = shutil.copytree(home / "config", scratch / "config")
    settings = {
        "discovery.type": "single-node",
        "network.host": LOOPBACK,
        "http.port": port,
        "transport.port": 0,
        "path.data": str(data / "data"),
        "path.logs": str(data / "logs"),
        # Otherwise a disk that is 95% full makes every index read-only.
        "cluster.routing.allocation.disk.threshold_enabled": False,
    }
    (config / "opensearch.yml").write_text(json.dumps(settings))  # JSON is YAML
    # The GC log, crash report and heap dump would go into the installation, which is shared.
    options = (config / "jvm.options").read_text().splitlines()
    kept = [line for line in options if "logs/" not in line and "HeapDump" not in line]
    kept.append("-XX:-AlwaysPreTouch")  # take the heap's memory as it is needed, not all at the start
    (config / "jvm.options").write_text("\n".join(kept))


def _is_ready(port: int) -> bool:
    """True once stored indices can be searched, or it is plain that some never will be."""
    try:
        with closing(HTTPConnection(LOOPBACK, port, timeout=40)) as connection:
            connection.request("GET", "/_cluster/health?wait_for_status=yellow&timeout=30s")
            return connection.getresponse().status in (HTTPStatus.OK, HTTPStatus.REQUEST_TIMEOUT)
    except (OSError, HTTPException):
        return False
