"""The kubeconfig inventory plugin, through Ansible's own commands."""

import json
import subprocess

import pytest

from sandbox.commands import ROOT, sealed_environment, tool

ARN = "arn:aws:eks:eu-west-1:111122223333:cluster/prod"
PROD = "prod.eu-west-1.111122223333"


def write_kubeconfig(path, *contexts):
    user = {"token": "s3cret", "client-key-data": "s3cret", "exec": {"env": [{"name": "KEY", "value": "s3cret"}]}}
    document = {
        "contexts": [{"name": name, "context": {"cluster": "it", "user": "s3cret"}} for name in contexts],
        "clusters": [{"name": "it", "cluster": {"server": "https://me:s3cret@api.example.com:6443/k8s?key=s3cret"}}],
        "users": [{"name": "s3cret", "user": user}],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(document))
    return path


@pytest.fixture
def run(tmp_path):
    def run_command(command, *arguments, default=None, **options):
        source = tmp_path / "fleet.yml"
        source.write_text(json.dumps({"plugin": "batchops.scheduling.kubeconfig", **options}))
        return subprocess.run(
            [tool(command), "-i", source, "--playbook-dir", ROOT, *arguments],
            env=sealed_environment(default),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )

    return run_command


def test_a_host_for_each_chosen_context_with_groups_and_no_credential(run, tmp_path):
    path = write_kubeconfig(tmp_path / "config", ARN, "staging", "staging-old", "minikube")
    result = run(
        "ansible-inventory",
        "--list",
        kubeconfig="config",
        include=["arn:aws:eks:*", "staging*"],
        exclude="*-old",
        compose={"region": "k8s_context.split(':')[3]"},
        groups={"canaries": "k8s_context == 'staging'"},
        keyed_groups=[{"key": "region", "prefix": "region"}],
    )
    listing = json.loads(result.stdout)
    assert listing["clusters"]["hosts"] == [PROD, "staging"]
    assert listing["canaries"]["hosts"] == ["staging"]
    assert listing["region_eu_west_1"]["hosts"] == [PROD]
    assert listing["_meta"]["hostvars"][PROD].keys() == {
        *("k8s_kubeconfig", "k8s_context", "k8s_cluster", "k8s_server", "k8s_namespace", "region")
    }
    assert all(text in result.stdout for text in (f'"{path}"', f'"{ARN}"', '"https://api.example.com:6443/k8s"'))
    assert "s3cret" not in result.stdout
    assert "[WARNING]" not in result.stderr


def test_by_default_it_merges_what_kubectl_would_and_a_name_is_no_template(run, tmp_path):
    files = f"{write_kubeconfig(tmp_path / 'a', 'one')}:{write_kubeconfig(tmp_path / 'b', '{{ 7 * 7 }}')}"
    result = run("ansible", "clusters", "-m", "debug", "-a", "msg=<{{k8s_context}}>", default=files)
    assert '"<one>"' in result.stdout
    assert '"<{{ 7 * 7 }}>"' in result.stdout


def test_files_with_the_same_context_need_a_hostname(run, tmp_path):
    for name in ("eu", "us"):
        write_kubeconfig(tmp_path / "files" / f"{name}.yaml", "default")
    refused = run("ansible-inventory", "--list", kubeconfig="files/*.yaml")
    assert "Set hostname to tell them apart" in " ".join(refused.stderr.split())
    assert "clusters" not in json.loads(refused.stdout)

    named = run(
        "ansible-inventory", "--list", kubeconfig="files/*", hostname="k8s_kubeconfig | basename | splitext | first"
    )
    assert json.loads(named.stdout)["clusters"]["hosts"] == ["eu", "us"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kubeconfig": ["config", "typo"]}, "No kubeconfig found at"),
        ({"include": ["prod*"]}, "The contexts are: a:1, b."),
        ({"excludes": ["b"]}, "Unknown option excludes"),
        ({"hostname": "nonsense"}, "hostname failed for the context 'a:1'"),
        ({"compose": {"n": "k8s_context.split(':')[1]"}, "strict": True}, "Could not set n for host b"),
    ],
)
def test_a_mistake_gives_no_cluster_rather_than_some(run, tmp_path, options, message):
    write_kubeconfig(tmp_path / "config", "a:1", "b")
    result = run("ansible-inventory", "--list", **{"kubeconfig": "config", **options})
    assert message in " ".join(result.stderr.split())
    assert "clusters" not in json.loads(result.stdout)
