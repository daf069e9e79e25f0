"""Builds the examples in the user's cache, with tools that it installs there, once for each version of them.

`make test` runs this as a script beside the first tests, so that the compilers keep none waiting.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path

from altquery.local.conda import install

ROOT = Path(__file__).parents[1]
CACHE = user_cache_path("altquery") / "examples"
TOOLS = CACHE / "tools"
PATH = os.pathsep.join([str(TOOLS / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
BUILT_FILES = shutil.ignore_patterns("node_modules", "gen", "dist", "go.sum")

# Go's libraries come from Debian 13, so that the tests need no module proxy.
DEBIAN_SUITE = "trixie"
DEBIAN_KEYS = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
DEBIAN_PACKAGES = [
    "protoc-gen-go",
    "protoc-gen-go-grpc",
    "golang-github-golang-protobuf-1-5-dev",
    *(f"golang-google-{name}-dev" for name in ("grpc", "protobuf", "genproto")),
    *(f"golang-golang-x-{name}-dev" for name in ("net", "sys", "text")),
]


def run(*command, cwd=None, **variables):
    environment = os.environ | {"PATH": PATH} | variables
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


def install_tools():
    install(["go-nocgo=1.26", "nodejs=24", "grpcurl=1.9"], TOOLS)


def debian_mirror():
    """The one that this machine uses, if it has apt and has run `apt-get update`."""
    if not shutil.which("apt-get"):
        return None
    return next(
        iter(run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()), None
    )


def go():
    """The command that runs the example."""

    def build(copy):
        debian = _once("debian", " ".join(DEBIAN_PACKAGES).encode(), _unpack_debian)
        folder, module = copy / "examples/go", copy / "src/example.com/altquery"
        run("buf", "generate", cwd=folder, PATH=f"{debian}/usr/bin{os.pathsep}{PATH}")
        shutil.copytree(folder, module)
        variables = {"GO111MODULE": "off", "GOPATH": f"{copy}{os.pathsep}{debian}/usr/share/gocode"}
        unoptimised = ["-gcflags=all=-N -l -dwarf=false", "-ldflags=-s"]  # compiles sooner
        run("go", "build", *unoptimised, "-o", copy / "example", cwd=module, CGO_ENABLED="0", **variables)

    return [_built("go", build) / "example"]


def typescript():
    def build(copy):
        run("npm", "ci", "--no-audit", "--no-fund", "--ignore-scripts", cwd=copy / "examples/typescript")
        run("npm", "run", "build", cwd=copy / "examples/typescript")

    return ["node", _built("typescript", build) / "examples/typescript/dist/main.js"]


def _built(language, build):
    def copy_and_build(copy):
        for source in sources:
            shutil.copytree(ROOT / source, copy / source, ignore=BUILT_FILES)
        build(copy)

    install_tools()
    sources = ["protos", f"examples/{language}"]
    files = [Path(__file__), *(ROOT / "protos").rglob("*.proto"), *(ROOT / sources[1]).iterdir()]
    return _once(language, b"".join(f.read_bytes() for f in sorted(files) if f.is_file()), copy_and_build)


def _once(name, inputs, fill):
    """A folder that `fill` has filled for these inputs."""
    folder, version = CACHE / name, hashlib.sha256(inputs).hexdigest()
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / version).exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            (folder / version).touch()
    return folder


def _unpack_debian(folder):
    """With apt's state in the folder too: this needs no root and changes nothing on the system."""
    apt = folder / "apt"
    (apt / "lists/partial").mkdir(parents=True)
    (apt / "sources.list").write_text(
        f"deb [signed-by={DEBIAN_KEYS}] {debian_mirror()} {DEBIAN_SUITE} main\n"
    )
    places = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "lists/partial", "State::Lists": "lists"}
    options = [f"-oDir::{name}={apt / place}" for name, place in (places | {"Cache": "."}).items()]
    run("apt-get", *options, "update", "--error-on=any")
    run("apt-get", *options, "download", *DEBIAN_PACKAGES, cwd=apt)
    for package in apt.glob("*.deb"):
        run("dpkg-deb", "--extract", package, folder)
    shutil.rmtree(apt)


if __name__ == "__main__":
    typescript()
    if debian_mirror():
        go()
