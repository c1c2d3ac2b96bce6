"""Where refresh tokens go, and where refreshed tokens are kept."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from ansible_collections.batchops.scheduling.plugins.module_utils.kube import kubeconfig
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.connection import Connection

from tests.integration.connection.scene import REFUSED, oidc

REFRESHED = {"oidc": "refreshed by cli:s"}


def stored(scene):
    return yaml.safe_load(scene.path.read_text())["users"][0]["user"]["auth-provider"]["config"]


@pytest.mark.parametrize("ca", [None, "<base64 root.crt>"])
@pytest.mark.parametrize("certificate", ["impostor", "named", "expired"])
def test_a_refresh_token_never_reaches_an_impostor(make_scene, ca, certificate):
    scene = make_scene(issuer=certificate)
    scene.write(oidc(idp_certificate_authority_data=ca))
    assert scene.kubectl() == scene.ours(validate_certs=False) == REFUSED
    assert "Give its CA as idp-certificate-authority" in scene.said
    assert scene.issuer.seen == []


def test_an_issuer_that_is_down_is_named(scene):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"https://127.0.0.1:{closed.getsockname()[1]}"
        scene.write(oidc(idp_issuer_url=url))
        assert scene.kubectl() == scene.ours() == REFUSED
    assert scene.said.startswith(f"The OIDC issuer {url} gave no reply")
    assert scene.said.endswith("Check the network and its URL.")


def test_a_refusal_does_not_quote_the_token(scene):
    scene.write(oidc(refresh_token="revoked"))
    assert scene.ours() == REFUSED
    assert "revoked" not in scene.said


@pytest.mark.parametrize(
    ("habit", "persist", "saved", "warned"),
    [
        ("plain", None, False, False),
        ("plain", True, True, False),
        ("plain", False, False, False),
        ("rotating", None, True, False),
        ("rotating", True, True, False),
        ("rotating", False, False, True),
    ],
)
def test_what_is_written_back(scene, habit, persist, saved, warned):
    scene.write(oidc(habit))
    before = scene.path.read_bytes()
    assert scene.ours(persist_config=persist) == REFRESHED
    assert (scene.path.read_bytes() != before, bool(scene.connection.warnings)) == (saved, warned)


def test_kubectl_goes_on_with_the_rotated_token_and_the_file_keeps_the_rest(scene):
    document = scene.document(oidc("rotating"))
    real = scene.folder / "real"
    real.write_text(json.dumps(document, indent=40))
    real.chmod(0o640)
    scene.path.symlink_to(real)
    assert scene.ours() == REFRESHED
    config = document["users"][0]["user"]["auth-provider"]["config"]
    config |= {"refresh-token": "r+", "id-token": stored(scene)["id-token"]}
    assert (yaml.safe_load(real.read_text()), real.stat().st_mode & 0o777) == (document, 0o640)
    real.write_text(real.read_text().replace(config["id-token"], '""'))
    assert scene.kubectl() == REFRESHED
    assert scene.issuer.seen == ["r", "r+"]


def test_hosts_that_share_a_user_spend_its_refresh_token_once(scene):
    scene.write(oidc("rotating"))
    connections = [Connection({}) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        tokens = set(pool.map(lambda connection: connection.credentials().authorization, connections))
    assert (tokens, scene.issuer.seen) == ({f"Bearer {stored(scene)['id-token']}"}, ["r"])


def test_a_rotated_token_that_cannot_be_saved_serves_the_rest_of_the_run(scene, monkeypatch):
    scene.write(oidc("rotating"))
    monkeypatch.setattr(kubeconfig.os, "access", lambda *_: False)  # root may write any file
    monkeypatch.setattr("tests.integration.connection.servers.time", type("time", (), {"time": lambda: 0}))
    connection = Connection({})
    connection.credentials(rejected=connection.credentials())
    assert scene.issuer.seen == ["r", "r+"]
    assert f"not saved: {scene.path} is read-only" in connection.warnings[0]


def test_a_module_warns_of_a_token_that_it_could_not_save(cluster, scene, run_module):
    inline = scene.document(
        oidc("rotating", client_secret=None, refresh_token="single-use"),
        {"server": cluster.server, "certificate-authority": str(cluster.ca_file)},
    )
    result = run_module("pod_labels", kubeconfig=inline, namespaces=["any"], labels={"a": "b"}, retries=0)
    [warning] = result["report"]["warnings"]
    assert "not saved: the user is not in a file" in warning


@pytest.mark.parametrize("persist", [None, True])
def test_the_provider_gcp_is_refreshed_by_its_command(scene, monkeypatch, persist):
    monkeypatch.setenv(
        "REPLY", json.dumps({"credential": {"access_token": "new", "token_expiry": "2999-01-01T00:00:00Z"}})
    )
    config = {"access-token": "old", "expiry": "2020-01-01T00:00:00Z", "cmd-path": "<folder>/plugin", "cmd-args": "x"}
    scene.write({"auth-provider": {"name": "gcp", "config": config}})
    assert scene.ours(persist_config=persist) == {"token": "new"}
    assert stored(scene)["access-token"] == ("new" if persist else "old")
