"""The Compose and Kubernetes files name only commands, flags, variables and routes that exist."""

from dataclasses import fields
from pathlib import Path

import pytest
import yaml

from ridgeserve.cli import main
from ridgeserve.config import Config
from tests.services import in_process

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
OWN_SERVICES = [service for service in SERVICES.values() if "build" in service]
CONTAINERS = [
    container
    for resource in yaml.safe_load_all((ROOT / "deploy" / "kubernetes.yaml").read_text())
    if resource["kind"] == "Deployment"
    for container in resource["spec"]["template"]["spec"]["containers"]
]


@pytest.mark.parametrize(
    "arguments", [each["command"] for each in OWN_SERVICES] + [each["args"] for each in CONTAINERS], ids=" ".join
)
def test_each_command_line_parses(arguments):
    name, *flags = arguments
    assert main.get_command(None, name).make_context(name, flags).args == []


def test_each_variable_is_read():
    known = {f"RIDGESERVE_{field.name.upper()}" for field in fields(Config)} | {"RIDGESERVE_ADMIN_KEY"}
    used = {name for service in OWN_SERVICES for name in service.get("environment", ())}
    assert {"RIDGESERVE_DATABASE"} <= {name for name in used if name.startswith("RIDGESERVE_")} <= known


def test_compose_publishes_only_the_api_and_only_on_loopback():
    published = {name: service["ports"] for name, service in SERVICES.items() if "ports" in service}
    assert set(published) == {"api", "shared-api"}
    assert all(port.startswith("127.0.0.1:") for ports in published.values() for port in ports)


def test_probes_need_no_key_and_may_use_the_pods_address(tmp_path):
    paths = [probe["httpGet"]["path"] for each in CONTAINERS for name, probe in each.items() if name.endswith("Probe")]
    assert len(paths) == 3
    with in_process(Config(home=tmp_path, host="0.0.0.0", allowed_hosts="models.example.com"), worker=False) as api:
        assert [api.get(path, headers={"Host": "192.0.2.7:8000"}).status_code for path in paths] == [200] * 3
        assert api.get("/models").status_code == 401
