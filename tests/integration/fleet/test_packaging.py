"""The collection as users get it: installed outside the checkout."""

import json
import shutil
import subprocess
import tarfile

import pytest
import yaml

from sandbox.commands import ROOT, sealed_environment, tool
from tests.integration.fleet.scene import asking_for, imported, seed, write_inventory
from tests.support.playbooks import run_playbook

pytestmark = pytest.mark.xdist_group("packaging")


def call(*command, cwd, **env):
    result = subprocess.run(
        command, cwd=cwd, env=sealed_environment() | env, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode()


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    call(tool("ansible-galaxy"), "collection", "build", "--output-path", folder, cwd=ROOT)
    return next(folder.iterdir())


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    """Of a repository with the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("git") / "repository"
    shutil.copytree(ROOT, folder, symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    identity = ("-c", "user.name=tests", "-c", "user.email=tests@example.com", "-c", "commit.gpgsign=false")
    for arguments in (("init",), ("add", "."), (*identity, "commit", "--no-verify", "--message=Snapshot")):
        call("git", *arguments, cwd=folder)
    return f"git+file://{folder}"


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    def install_from(source):
        folder = tmp_path_factory.mktemp("installed")
        env = {"ANSIBLE_COLLECTIONS_PATH": str(folder)}
        call(tool("ansible-galaxy"), "collection", "install", "--offline", source, cwd=folder, **env)
        return env

    return install_from


@pytest.fixture(scope="module")
def installed(install, tarball):
    return install(tarball)


@pytest.mark.parametrize("source", ["tarball", "git_url"])
def test_import_and_rollout_run_by_name(request, install, cluster, ns, tmp_path, source):
    seed(cluster.api, ns)
    options = {"cwd": tmp_path, "env": install(request.getfixturevalue(source))}
    variables = asking_for(ns, "kueue_import")
    played = run_playbook("batchops.scheduling.import", kubeconfig=cluster.kubeconfig, variables=variables, **options)
    assert played.code == 0, played.output
    assert imported(cluster.api, ns) == 2

    source = {"plugin": "batchops.scheduling.kubeconfig", "kubeconfig": str(cluster.kubeconfig)}
    (tmp_path / "fleet.yml").write_text(json.dumps(source))
    variables = asking_for(ns, "volcano_podgroups") | {"batchops_report_dir": "reports"}
    played = run_playbook("batchops.scheduling.rollout", "-i", "fleet.yml", variables=variables, **options)
    assert played.code == 0, played.output
    assert len(cluster.api.items("PodGroup.scheduling.volcano.sh", ns)) == 1
    assert "Done: 1 of 1 cluster changed" in (tmp_path / "reports" / "index.html").read_text()


def test_the_tarball_has_what_users_need_and_no_link(tarball):
    with tarfile.open(tarball) as archive:
        names = set(archive.getnames())
        assert not [member.name for member in archive if member.issym() or "__pycache__" in member.name]
        metadata = yaml.safe_load(archive.extractfile("meta/execution-environment.yml"))
    assert metadata["dependencies"]["python"] in names
    assert {"examples/rbac/plan.yml", "examples/gitops/.github/workflows/plan.yml"} <= names
    assert not {"tests", "sandbox", "collections", "playbooks/collections", ".venv", ".git"} & names


@pytest.mark.parametrize(
    ("playbook", "library"), [("import", "urllib3"), ("rollout", "urllib3"), ("import", "jmespath")]
)
def test_a_missing_library_gets_the_usual_message(installed, cluster, ns, tmp_path, playbook, library):
    seed(cluster.api, ns)
    (tmp_path / f"{library}.py").write_text("raise ImportError")
    rules = {"kueue_import_rules": [{"match": {"where": "spec"}, "toLocalQueue": "main"}]}
    hosts = {"one": {"k8s_kubeconfig": cluster.kubeconfig}}
    inventory = write_inventory(tmp_path, hosts, asking_for(ns, "kueue_import") | rules)
    env = installed | {"PYTHONPATH": str(tmp_path)}
    played = run_playbook(f"batchops.scheduling.{playbook}", "-i", inventory, cwd=tmp_path, env=env)
    assert played.code == 2
    assert f"Failed to import the required Python library ({library})" in played.output
    assert "Traceback" not in played.output


def test_a_rollout_does_not_pay_for_importing_the_kubernetes_library(installed, cluster, ns, tmp_path):
    seed(cluster.api, ns)
    (tmp_path / "kubernetes.py").write_text("raise ImportError")
    inventory = write_inventory(tmp_path, {"one": {"k8s_kubeconfig": cluster.kubeconfig}}, asking_for(ns, "gang"))
    env = installed | {"PYTHONPATH": str(tmp_path)}
    played = run_playbook("batchops.scheduling.rollout", "-i", inventory, "--check", cwd=tmp_path, env=env)
    assert played.code == 0, played.output
    assert f"[one] cluster sandbox at {cluster.server}, from {cluster.kubeconfig}\n" in played.output


def test_ansible_doc_has_every_plugin_and_role(installed, tmp_path):
    dump = call(tool("ansible-doc"), "--metadata-dump", "batchops.scheduling", cwd=tmp_path, **installed)
    documented = json.loads(dump)["all"]

    def names(folder, pattern="*.py"):
        return {f"batchops.scheduling.{path.stem}" for path in (ROOT / folder).glob(pattern)}

    assert names("plugins/action") == names("plugins/modules")
    for kind, folder in {"module": "modules", "inventory": "inventory", "lookup": "lookup", "filter": "filter"}.items():
        assert documented[kind].keys() == names(f"plugins/{folder}")
        for name, page in documented[kind].items():
            assert page["doc"]["description"], name
            assert page["examples"].strip(), name
    assert documented["role"].keys() == names("roles", "*")
    for name, page in documented["role"].items():
        defaults = yaml.safe_load((ROOT / "roles" / name.rpartition(".")[2] / "defaults" / "main.yml").read_text())
        assert defaults.keys() <= page["entry_points"]["main"]["options"].keys(), name
