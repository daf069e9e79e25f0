"""What can be checked of Compose and the images with no container engine."""

import json
import re
import subprocess

import pytest

from altquery.cli.main import altquery
from manifests import ROOT, rendered, template, tool, variables


def assert_understood(arguments, environment, monkeypatch):
    """A misspelt variable would be ignored without a word."""
    command = altquery.commands[arguments[0]]
    assert environment.keys() <= {parameter.envvar for parameter in command.params}
    with monkeypatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        command.make_context(arguments[0], arguments[1:])


def test_compose_is_valid_and_publishes_only_on_loopback(monkeypatch):
    command = [tool("docker-compose"), "--profile=*", "--env-file=/dev/null", "config", "--format=json"]
    config = subprocess.check_output(command, cwd=ROOT / "deploy", env={"ALTQUERY_INDEX": "products"})
    services = json.loads(config)["services"]
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", [])} == {"127.0.0.1"}
    for service in (services["server"], services["trainer"]):
        assert_understood(service["command"], service["environment"], monkeypatch)
        dockerfile = (ROOT / service["build"]["context"] / service["build"]["dockerfile"]).read_text()
        assert re.findall(r"(?m)^USER (.*)", dockerfile)[-1] == "1000:1000"


@pytest.mark.parametrize("workload", [("Deployment", "altquery"), ("CronJob", "retrain")])
def test_every_variable_of_a_pod_is_an_option(workload, monkeypatch):
    pod = template(rendered("gpu")[workload])["spec"]
    (container,) = pod["containers"]
    assert_understood(container["command"][1:], variables(rendered("gpu"), container), monkeypatch)
    assert pod["enableServiceLinks"] is False  # they would add ALTQUERY_PORT=tcp://...
