import json
import os

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube import connection
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.connection import Connection
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.transport import TokenBucket


@pytest.fixture(autouse=True)
def _no_ambient_cluster(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("K8S_AUTH_", "KUBE")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))


def config(name, user=None, **cluster):
    return {
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": {"server": f"https://{name}.example", **cluster}}],
        "users": [{"name": name, "user": user or {"token": name}}],
    }


def write(path, document):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(document))
    return str(path)


def test_several_files_merge_as_kubectl_merges_them(tmp_path, monkeypatch):
    first, second = write(tmp_path / "a", config("a")), write(tmp_path / "sub/b", config("b", {"tokenFile": "token"}))
    shadowed = write(tmp_path / "c", config("a", server="https://shadowed.example"))
    (tmp_path / "sub/token").write_text("from-file\n")
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path}/missing:{first}:{second}:{shadowed}")
    assert Connection({}).public_server == "https://a.example"
    assert Connection({"context": "b"}).credentials().authorization == "Bearer from-file"


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"context": "typo"}, "'typo' is not in"),
        ({"context": ""}, "No context is selected"),
        ({"context": "typo", "host": "https://h.example", "api_key": "k"}, "'typo' is not in"),
        ({"kubeconfig": "/no/such/file"}, "No kubeconfig found"),
        ({"kubeconfig": ""}, "not empty"),
        ({"kubeconfig": {**config("a"), "users": []}}, "who is not in"),
        ({"client_cert": "x"}, "go together"),
    ],
)
def test_it_never_falls_back_to_the_current_cluster(tmp_path, params, message):
    write(tmp_path / ".kube/config", config("current"))
    with pytest.raises(Failure, match=message):
        Connection(params)


def test_a_broken_kubeconfig_is_not_quoted(tmp_path):
    (tmp_path / "k").write_text("users:\n- user: {token: s3cret: [}\n")
    with pytest.raises(Failure, match="line 2") as raised:
        Connection({"kubeconfig": str(tmp_path / "k")})
    assert "s3cret" not in str(raised.value)


def test_a_parameter_beats_a_variable_which_beats_the_kubeconfig(monkeypatch):
    for name, value in {
        "API_KEY": "env",
        "VERIFY_SSL": "no",
        "HOST": "env.example",
        "IMPERSONATE_USER": "u",
        "IMPERSONATE_GROUPS": "x,y",
    }.items():
        monkeypatch.setenv(f"K8S_AUTH_{name}", value)
    made = Connection({"kubeconfig": config("a"), "host": "https://param.example"})
    assert (made.public_server, made.credentials().tls.verify, made.credentials().authorization) == (
        "https://param.example",
        False,
        "Bearer env",
    )
    assert made.impersonation == [("Impersonate-User", "u"), ("Impersonate-Group", "x"), ("Impersonate-Group", "y")]


def test_in_a_pod_the_service_account_is_used_and_read_again(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "_SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "fd00::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "443")
    for name in ("token", "ca.crt"):
        (tmp_path / name).write_text("first")
    made = Connection({})
    first = made.credentials()
    (tmp_path / "token").write_text("second")
    assert (made.public_server, made.credentials().authorization) == ("https://[fd00::1]:443", "Bearer first")
    assert made.credentials(rejected=first).authorization == "Bearer second"
    (tmp_path / "token").unlink()
    assert made.credentials(rejected=made.credentials()).authorization == "Bearer second"


def test_in_a_pod_only_the_variable_comes_before_the_service_account_and_the_source_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "_SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "api.example")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "443")
    (tmp_path / "token").write_text("token")
    assert Connection({}).source == "the pod's service account"
    path = write(tmp_path / ".kube/config", config("a"))
    assert Connection({}).source == "the pod's service account, not ~/.kube/config"
    assert Connection({"context": "a"}).source == "~/.kube/config"
    assert Connection({"kubeconfig": config("a")}).source == "the inline kubeconfig"
    assert Connection({"host": "api.example", "api_key": "k"}).source == "the connection options"
    monkeypatch.setenv("KUBECONFIG", path)
    assert Connection({}).source == path


def test_a_certificate_that_is_rotated_on_disk_is_read_again(tmp_path):
    (tmp_path / "pem").write_text("first")
    files = dict.fromkeys(("client-certificate", "client-key"), str(tmp_path / "pem"))
    made = Connection({"kubeconfig": config("a", files)})
    first = made.credentials()
    (tmp_path / "pem").write_text("second")
    assert (first.tls.certificate, made.credentials(rejected=first).tls.certificate) == (b"first", b"second")


@pytest.mark.parametrize(
    ("params", "environment", "expected"),
    [
        ({"kubeconfig": config("a", **{"proxy-url": "http://file"})}, {"HTTPS_PROXY": "http://env"}, "http://file"),
        ({"kubeconfig": config("a", **{"proxy-url": "http://file"}), "proxy": "option:1"}, {}, "http://option:1"),
        ({"kubeconfig": config("a")}, {"https_proxy": "http://env"}, "http://env"),
        ({"kubeconfig": config("a")}, {"HTTPS_PROXY": "http://env", "NO_PROXY": ".example"}, None),
        ({"kubeconfig": config("a", server="https://192.0.2.7"), "proxy": "p", "no_proxy": "192.0.2.0/24"}, {}, None),
        ({"kubeconfig": config("a"), "proxy": "p", "no_proxy": ".a.example"}, {}, None),
        ({"kubeconfig": config("a"), "no_proxy": "b.example"}, {"HTTPS_PROXY": "env", "NO_PROXY": "*"}, "http://env"),
        ({"kubeconfig": config("a")}, {"HTTPS_PROXY": "env", "NO_PROXY": "a.example:443"}, None),
        ({"kubeconfig": config("a")}, {"HTTPS_PROXY": "env", "NO_PROXY": "a.example:80"}, "http://env"),
    ],
)
def test_which_proxy(monkeypatch, params, environment, expected):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert Connection(params).proxy == expected


def test_the_rate_limit_allows_a_burst_and_then_spaces_requests():
    now = [0.0]
    bucket = TokenBucket(10, 2, lambda: now[0])
    assert [bucket.reserve() for _ in range(4)] == [0, 0, 0.1, 0.2]
    now[0] = 100
    assert [bucket.reserve() for _ in range(3)] == [0, 0, 0.1]
    assert [TokenBucket(0, 1).reserve() for _ in range(3)] == [0, 0, 0]
