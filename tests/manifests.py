"""The files of deploy/, and their containers as processes on this machine."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from http.client import HTTPConnection
from pathlib import Path

import yaml
from platformdirs import user_cache_path

from altquery.local.conda import install
from altquery.local.process import LOOPBACK, free_port

ROOT = Path(__file__).parents[1]
KUBERNETES = ROOT / "deploy" / "kubernetes"
TOOLS = user_cache_path("altquery") / "kubernetes-1.34"
PATH = os.pathsep.join([str(TOOLS / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])


def tool(name):
    install(["kubernetes-server=1.34", "kubernetes-client=1.34", "etcd=3.4", "docker-compose=5"], TOOLS)
    return TOOLS / "bin" / name


@cache
def rendered(overlay):
    """Its objects by kind and name."""
    text = subprocess.check_output([tool("kubectl"), "kustomize", KUBERNETES / overlay])
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text)}


def template(workload):
    """The pod template, or None for an object that runs nothing."""
    spec = workload.get("spec", {})
    return spec.get("jobTemplate", {}).get("spec", spec).get("template")


def variables(objects, container):
    """Without those of Secrets, which must be optional."""
    found = {}
    for source in container.get("envFrom", []):
        if "secretRef" in source:
            assert source["secretRef"]["optional"]
        else:
            found |= objects["ConfigMap", source["configMapRef"]["name"]]["data"]
    return found | {each["name"]: each["value"] for each in container.get("env", [])}


class LocalPod:
    """Its volumes are folders of `volumes`, named after claims and Secrets. Its ports are free ones."""

    def __init__(self, objects, kind, name, volumes, hosts=None):
        self.objects, self.template = objects, template(objects[kind, name])
        (self.container,) = self.template["spec"]["containers"]
        self._ports = {}
        self._names = {"0.0.0.0": LOOPBACK} | (hosts or {})
        sources = {volume["name"]: volume for volume in self.template["spec"]["volumes"]}
        for mount in self.container["volumeMounts"]:
            self._names[mount["mountPath"]] = str(self._folder(sources[mount["name"]], volumes, name))

    def _folder(self, volume, volumes, pod):
        if "secret" in volume:
            return volumes / volume["secret"]["secretName"]
        if claim := volume.get("persistentVolumeClaim", {}).get("claimName"):
            assert ("PersistentVolumeClaim", claim) in self.objects
        folder = volumes / (claim or f"{pod}-{volume['name']}")
        folder.mkdir(exist_ok=True)
        if "configMap" in volume:
            for file, text in self.objects["ConfigMap", volume["configMap"]["name"]]["data"].items():
                (folder / file).write_text(text)
        return folder

    def port(self, port):
        """By its number or name in the manifest."""
        named = {each["name"]: each["containerPort"] for each in self.container.get("ports", [])}
        return self._ports.setdefault(int(named.get(port, port)), free_port("A pod", 0))

    def behind(self, service):
        """Where each of a Service's HOST:PORT leads."""
        spec = self.objects["Service", service]["spec"]
        assert spec["selector"].items() <= self.template["metadata"]["labels"].items()
        return {f"{service}:{p['port']}": f"{LOOPBACK}:{self.port(p['targetPort'])}" for p in spec["ports"]}

    def _local(self, text):
        if port := re.fullmatch(r"(\S*(?:port|PORT)=)?(\d{4,5})", text):
            return f"{port[1] or ''}{self.port(port[2])}"
        return re.sub(
            f"(?<![^=])({'|'.join(map(re.escape, self._names))})", lambda m: self._names[m[0]], text
        )

    def _process(self, command, extra):
        given = (
            self._local(f"{key}={value}") for key, value in variables(self.objects, self.container).items()
        )
        environment = {"PATH": PATH, "TMPDIR": self._names["/tmp"]} | dict(
            each.split("=", 1) for each in given
        )
        return {"args": [self._local(word) for word in command], "env": environment | extra, "text": True}

    @contextmanager
    def running(self, *more_arguments, **more_variables):
        command = self._process(self.container["command"], more_variables)
        with subprocess.Popen(**command | {"args": [*command["args"], *more_arguments]}) as self.process:
            try:
                yield self.process
            finally:
                self.process.terminate()

    def probe(self, kind):
        """Why it fails, or nothing."""
        probe = self.container[f"{kind}Probe"]
        if "exec" in probe:
            done = subprocess.run(**self._process(probe["exec"]["command"], {}), capture_output=True)
            return f"Exit status {done.returncode}. {done.stderr}" if done.returncode else ""
        try:
            connection = HTTPConnection(LOOPBACK, self.port(probe["httpGet"]["port"]), timeout=60)
            connection.request("GET", probe["httpGet"]["path"], headers={"Connection": "close"})
            with connection.getresponse() as response:
                return "" if 200 <= response.status < 400 else f"HTTP {response.status}"
        except OSError as error:
            return str(error)

    def wait_until(self, condition):
        deadline = time.monotonic() + 200
        while not condition():
            assert self.process.poll() is None and time.monotonic() < deadline
            time.sleep(0.3)
