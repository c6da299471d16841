"""The launcher files, against the installed Ray's schema and source."""

import json
import re
from fnmatch import fnmatchcase
from pathlib import Path

import jsonschema
import pytest
import ray
import yaml

ROOT = Path(__file__).parents[3]
CLUSTER = ROOT / "cluster"


@pytest.mark.parametrize("path", sorted(CLUSTER.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_launcher_file_passes_rays_schema_and_opens_nothing(path):
    launcher = yaml.safe_load(path.read_text())
    schema = Path(ray.__file__).parent / "autoscaler" / "ray-schema.json"
    jsonschema.validate(launcher, json.loads(schema.read_text()))
    assert "--dashboard-host=127.0.0.1" in launcher["head_start_ray_commands"][-1]
    assert "security_group" not in launcher["provider"]
    # Left out, these would be Ray's defaults, which install other versions.
    assert launcher["setup_commands"][0].startswith("~/rl-hw-opt/cluster/setup ")
    assert launcher["head_setup_commands"] == launcher["worker_setup_commands"] == []


def rays_source(cloud):
    """As text: importing it would need that cloud's client library."""
    source = (Path(ray.__file__).parent / f"autoscaler/_private/{cloud}/config.py").read_text()
    assert 'RAY = "ray-autoscaler"' in source
    return source


def spot_workers(name):
    return yaml.safe_load((CLUSTER / name).read_text())["available_node_types"]["spot"][
        "node_config"
    ]


def assert_both_say(name, words):
    for path in (CLUSTER / name, ROOT / "docs/clusters.md"):
        assert words in re.sub(r" \\\n#? +", " ", path.read_text()), path


def test_the_aws_head_is_granted_what_launching_a_worker_needs():
    source, worker = rays_source("aws"), spot_workers("aws.yaml")
    for name in ("IAM_ROLE", "INSTANCE_PROFILE"):
        assert f'DEFAULT_RAY_{name} = RAY + "-v1"' in source
    role = worker["IamInstanceProfile"]["Name"]
    assert role == "ray-autoscaler-v1"
    statements = json.loads((CLUSTER / "aws-permissions.json").read_text())["Statement"]
    granted = {each["Action"]: each["Resource"] for each in statements if each["Effect"] == "Allow"}
    image = worker["ImageId"].removeprefix("resolve:ssm:")
    assert fnmatchcase(f"arn:aws:iam::123456789012:role/{role}", granted["iam:PassRole"])
    assert fnmatchcase(f"arn:aws:ssm:us-west-2::parameter{image}", granted["ssm:GetParameters"])
    assert_both_say("aws.yaml", f"put-role-policy --role-name {role} --policy-name launch-workers")


def test_the_gcp_account_is_granted_its_bucket():
    source, (account,) = rays_source("gcp"), spot_workers("gcp.yaml")["serviceAccounts"]
    assert 'DEFAULT_SERVICE_ACCOUNT_ID = RAY + "-sa-" + VERSION' in source
    assert '\nVERSION = "v1"' in source and account["email"].startswith("ray-autoscaler-sa-v1@")
    role = "roles/storage.legacyBucketReader"
    assert_both_say("gcp.yaml", f"--member serviceAccount:{account['email']} --role {role}")
