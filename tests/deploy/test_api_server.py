"""The manifests against a real kube-apiserver, with nothing that would schedule them."""

import copy
import json
import re
import shutil
import subprocess
from functools import partial

import pytest
import yaml

from altquery.local.process import LOOPBACK, free_port, scratch_folder, supervised
from manifests import KUBERNETES, PATH, ROOT, rendered, template, tool

MANUAL = (ROOT / "docs" / "deployment.md").read_text()
STRICTLY = "kubectl apply --validate=strict --warnings-as-errors"  # for a workload, Pod Security only warns


@pytest.fixture(scope="module")
def shell(credentials, tmp_path_factory):
    """Runs a script beside deploy/ and the Secrets' files. Its kubectl knows only this server."""
    folder = shutil.copytree(credentials.folder, tmp_path_factory.mktemp("cluster"), dirs_exist_ok=True)
    shutil.copytree(KUBERNETES, folder / "deploy" / "kubernetes")
    etcd, peers, api = (f"{LOOPBACK}:{free_port('Kubernetes', 0)}" for _ in range(3))
    (folder / "users.csv").write_text(f"{credentials.token},tester,1,system:masters\n")
    config = {
        "clusters": [
            {"name": "a", "cluster": {"server": f"https://{api}", "certificate-authority": "ca.crt"}}
        ],
        "users": [{"name": "a", "user": {"token": credentials.token}}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "current-context": "a",
    }
    (folder / "kubeconfig").write_text(json.dumps(config))

    def run(script, objects=()):
        return subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            input=yaml.safe_dump_all(objects),
            env={"PATH": PATH, "HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig")},
            cwd=folder,
            capture_output=True,
            text=True,
        )

    storage = [
        tool("etcd"),
        f"--listen-client-urls=http://{etcd}",
        f"--advertise-client-urls=http://{etcd}",
        f"--listen-peer-urls=http://{peers}",
        "--unsafe-no-fsync",
    ]
    server = [
        tool("kube-apiserver"),
        f"--etcd-servers=http://{etcd}",
        f"--bind-address={LOOPBACK}",
        f"--advertise-address={LOOPBACK}",
        f"--secure-port={api.rpartition(':')[2]}",
        "--endpoint-reconciler-type=none",  # which refuses loopback
        f"--tls-cert-file={folder}/tls.crt",
        f"--tls-private-key-file={folder}/tls.key",
        f"--token-auth-file={folder}/users.csv",
        "--authorization-mode=RBAC",
        "--service-account-issuer=test",
        f"--service-account-key-file={folder}/tls.key",
        f"--service-account-signing-key-file={folder}/tls.key",
        "--disable-admission-plugins=ServiceAccount",  # no controller runs to make the default one
        "--service-cluster-ip-range=10.96.0.0/24",
    ]
    start = partial(supervised, environment={})
    with (
        start("etcd", storage, address=etcd, ready=lambda: True, scratch=scratch_folder()),
        start(
            "kube-apiserver",
            server,
            address=api,
            ready=lambda: not run("kubectl get --raw /readyz").returncode,
            scratch=scratch_folder(),
        ),
    ):
        run.folder = folder
        passes(run(f"{STRICTLY} -f -", [rendered("cpu")["Namespace", "altquery"]]))
        yield run


def passes(result):
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def pods(objects):
    """What the controllers would make. Pod Security refuses a pod, where it only warns of a workload."""
    for each in objects:
        if made := copy.deepcopy(template(each)):
            made["metadata"] |= {key: each["metadata"][key] for key in ("name", "namespace")}
            for claim in each["spec"].get("volumeClaimTemplates", []):
                name = claim["metadata"]["name"]
                volume = {"name": name, "persistentVolumeClaim": {"claimName": name}}
                made["spec"].setdefault("volumes", []).append(volume)
            yield {"apiVersion": "v1", "kind": "Pod"} | made


def check(shell, objects):
    return shell(f"{STRICTLY} --dry-run=server -f -", objects)


@pytest.mark.parametrize("overlay", ["cpu", "gpu", "opensearch"])
def test_an_overlay_and_its_pods_are_accepted(shell, overlay):
    objects = [*rendered(overlay).values(), *pods(rendered(overlay).values())]
    assert len(passes(check(shell, objects)).splitlines()) == len(objects) > len(rendered(overlay))
    assert "Secret" not in {kind for kind, _ in rendered(overlay)}


def test_the_check_refuses_a_misspelt_field_and_a_pod_that_is_not_restricted(shell):
    job = copy.deepcopy(rendered("gpu")["CronJob", "retrain"])
    del template(job)["spec"]["securityContext"]["seccompProfile"]  # which the baseline level would allow
    misspelt = copy.deepcopy(rendered("gpu")["Deployment", "triton"])
    misspelt["spec"]["replica"] = 2
    for objects, cause in [
        ([job], 'would violate PodSecurity "restricted:latest"'),
        (pods([job]), 'violates PodSecurity "restricted:latest"'),
        ([misspelt], 'unknown field "spec.replica"'),
    ]:
        result = check(shell, objects)
        assert result.returncode and cause in result.stderr


def test_the_manual_deploys_and_rolls_back(shell):
    mine = shell.folder / "deploy" / "kubernetes" / "mine"
    mine.mkdir()
    (mine / "kustomization.yaml").write_text(re.search(r"(?s)```yaml\n(.*?)```", MANUAL)[1])
    script = "".join(re.findall(r"(?s)```sh\n(kubectl.*?)```", MANUAL))
    passes(shell(f"kubectl create namespace shop; kubectl create namespace prometheus; {script}"))
    listed = json.loads(passes(shell("kubectl -n altquery get deployment,job,secret,configmap -o json")))
    made = {(each["kind"], each["metadata"]["name"]): each for each in listed["items"]}

    server = template(made["Deployment", "altquery"])["spec"]
    (container,) = server["containers"]
    assert container["image"].startswith("registry.example.com/")
    settings = made["ConfigMap", container["envFrom"][0]["configMapRef"]["name"]]
    assert settings["data"]["ALTQUERY_INDEX"] == "catalogue"
    secrets = [made["Secret", each["secret"]["secretName"]] for each in server["volumes"] if "secret" in each]
    assert {file for secret in secrets for file in secret["data"]} == {"tokens.toml", "tls.crt", "tls.key"}
    rollback = template(made["Job", "rollback"])["spec"]["containers"][0]
    assert rollback["command"] == ["altquery", "rollback", "/store"]
