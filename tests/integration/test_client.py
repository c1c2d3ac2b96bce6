"""The client against the real API server, with a proxy in between where something must go wrong."""

import json
import socket
import socketserver
import sys
import threading

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube import client as client_module
from ansible_collections.batchops.scheduling.plugins.module_utils.kube import transport
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.client import Client, Selection
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.connection import Connection
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import (
    ApiError,
    ConflictError,
    Failure,
    TransportError,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.mirror import Mirror
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.objects import labels_of, name_of
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.resources import NAMESPACES, PODS
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.selectors import Selector
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.transport import Limits

from sandbox import objects as make
from sandbox.cluster import PRODUCT
from sandbox.pki import write_certificate
from sandbox.processes import wait_for
from sandbox.proxy import Reply, Reset, refusal


def connect(kubeconfig, limits=None, **params):
    return Client(
        Connection({"kubeconfig": kubeconfig if isinstance(kubeconfig, dict) else str(kubeconfig), **params}), limits
    )


def with_user(cluster, user, **cluster_fields):
    document = json.loads(cluster.kubeconfig.read_text())
    document["users"][0]["user"] = user
    document["clusters"][0]["cluster"] |= cluster_fields
    return document


@pytest.fixture
def pauses(monkeypatch):
    """The waits between retries, recorded and not waited."""
    recorded = []
    monkeypatch.setattr(transport, "time", type("time", (), {"sleep": recorded.append}))
    return recorded


def script(proxy, *fates):
    """Each call meets the next fate, a reply or a function of the call; later calls pass."""
    calls, remaining = [], list(fates)

    def intercept(call):
        calls.append(call)
        fate = remaining.pop(0) if remaining else None
        return fate(call) if callable(fate) else fate or call.forward()

    proxy.intercept = intercept
    return calls


def reset(_):
    raise Reset


def lose(call):
    call.forward()
    raise Reset


def test_retries_honour_retry_after_and_are_bounded(proxy, ns, pauses):
    client = connect(proxy.kubeconfig, Limits(retries=4, request_timeout=0.5))
    calls = script(proxy, refusal(429, retry_after=7), refusal(503), reset, lambda _: threading.Event().wait(1) or None)
    assert name_of(client.get(NAMESPACES, None, ns)) == ns
    assert len(calls) == 5
    assert 7 < pauses[0] < 8

    calls = script(proxy, *[refusal(500)] * 9)
    with pytest.raises(ApiError, match="HTTP 500"):
        client.get(NAMESPACES, None, ns)
    assert len(calls) == 5
    calls = script(proxy, refusal(403))
    with pytest.raises(ApiError, match="HTTP 403"):
        client.get(NAMESPACES, None, ns)
    assert len(calls) == 1


@pytest.mark.usefixtures("pauses")
def test_a_write_whose_reply_is_lost(proxy, ns):
    client = connect(proxy.kubeconfig)
    script(proxy, lose)
    with pytest.raises(ConflictError) as raised:
        client.create(PODS, {"apiVersion": "v1", **make.pod(ns, "a")})
    assert raised.value.may_have_landed
    calls = script(proxy, lose)
    with pytest.raises(TransportError):
        client.create(PODS, {"apiVersion": "v1", **make.pod(ns, "b")}, repeatable=False)
    assert len(calls) == 1


@pytest.mark.usefixtures("pauses")
def test_a_list_is_whole_or_an_error(api, proxy, ns, monkeypatch):
    monkeypatch.setattr(client_module, "_PAGE_SIZE", 2)
    api.create_all(make.pod(ns, name, status=None) for name in "abcde")
    client = connect(proxy.kubeconfig, Limits(retries=1))
    script(proxy, None, None, refusal(410))
    assert [name_of(pod) for pod in client.list_all(Selection(PODS, ns))] == list("abcde")
    for fates in (
        [None, refusal(500), refusal(500)],
        [None, Reply(200, b"{}")],
        [None, Reply(200, b"<html>")],
        [None, refusal(410)] * 9,
    ):
        script(proxy, *fates)
        with pytest.raises(Failure, match="Could not list pods"):
            client.list_all(Selection(PODS, ns))


def test_selectors_agree_with_the_servers(api, ns):
    pods = api.create_all(
        make.pod(ns, f"p{n}", labels, status=None)
        for n, labels in enumerate([{}, {"a": "1"}, {"a": ""}, {"a": "x", "b": "2"}])
    )
    for text in (
        "a",
        "!a",
        "a=",
        "a!=1",
        "a!=",
        "a in (1,x)",
        "a notin (1),b",
        "a in ()",
        "b>1",
        "a<2",
        " a == x , b ",
    ):
        ours = [name_of(pod) for pod in pods if Selector.parse(text).matches(labels_of(pod))]
        assert ours == [name_of(pod) for pod in api.items("Pod", ns, text)], text


def test_a_mirror_misses_nothing_across_a_cut_and_an_expired_watch(api, proxy, ns):
    old = api.create(make.pod(ns, "old"))
    mirror = Mirror(connect(proxy.kubeconfig), name_of)
    mirror.load(Selection(PODS, ns))
    mirror.follow({ns})
    wait_for(lambda: proxy.watches, "the watch")
    expire = script(proxy, lambda _: (api.delete(old), api.create(make.pod(ns, "new")), refusal(410))[-1])
    proxy.cut_watches()
    wait_for(lambda: mirror.present() == ["new"] and mirror.connected, "the mirror to catch up")
    mirror.close()
    assert [call.is_watch for call in expire] == [True, False, True]


PLUGIN = """
import json, pathlib, sys
state = pathlib.Path(sys.argv[1])
first, *rest = json.loads(state.read_text())
state.write_text(json.dumps(rest))
print(json.dumps({"kind": "ExecCredential", "status": first}))
"""


def test_an_exec_plugin_is_asked_again_on_expiry_and_on_a_401(cluster, ns, tmp_path):
    token, state = cluster.tokens[PRODUCT], tmp_path / "state"
    state.write_text(
        json.dumps(
            [{"token": "revoked"}, {"token": token, "expirationTimestamp": "2020-01-01T00:00:00Z"}, {"token": token}]
        )
    )
    client = connect(with_user(cluster, {"exec": {"command": sys.executable, "args": ["-c", PLUGIN, str(state)]}}))
    wait_for(lambda: client.get(NAMESPACES, None, ns) and state.read_text() == "[]", "the renewal")
    assert client.get(NAMESPACES, None, ns)


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        ({"command": "no-such-plugin", "installHint": "Get it here."}, "Get it here."),
        ({"command": sys.executable, "args": ["-c", "exit('session expired')"]}, "session expired"),
        ({"command": sys.executable, "args": ["-c", "print('s3cret')"]}, "printed no ExecCredential"),
    ],
)
def test_a_failing_exec_plugin_is_an_error_and_not_anonymous_access(cluster, ns, plugin, message):
    with pytest.raises(Failure, match=message) as raised:
        connect(with_user(cluster, {"exec": plugin})).get(NAMESPACES, None, ns)
    assert "s3cret" not in str(raised.value)


def test_certificates_and_impersonation(cluster, ns, tmp_path, pauses):
    as_certificate = with_user(
        cluster, {"client-certificate": str(cluster.ca_file), "client-key": str(cluster.key_file)}
    )
    with pytest.raises(ApiError, match='User "sandbox" cannot'):
        connect(as_certificate).get(NAMESPACES, None, ns)
    assert connect(as_certificate, api_key=cluster.tokens[PRODUCT]).get(NAMESPACES, None, ns)
    with pytest.raises(ApiError, match='User "guest" cannot'):
        connect(cluster.kubeconfig, impersonate_user="guest").get(NAMESPACES, None, ns)
    assert connect(cluster.kubeconfig, impersonate_user="guest", impersonate_groups=["a", "system:masters"]).get(
        NAMESPACES, None, ns
    )

    stranger = str(write_certificate(tmp_path)[0])
    with pytest.raises(TransportError, match="CA certificate"):
        connect(cluster.kubeconfig, ca_cert=stranger).get(NAMESPACES, None, ns)
    assert pauses == []
    with pytest.warns(Warning, match="Unverified"):
        assert connect(cluster.kubeconfig, ca_cert=stranger, validate_certs=False).get(NAMESPACES, None, ns)


def test_the_kubeconfigs_proxy_url_is_used(cluster, ns):
    heads = []

    def pump(source, sink):
        while data := source.recv(65536):
            sink.sendall(data)

    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            heads.append(b"".join(iter(self.rfile.readline, b"\r\n")).decode().lower())
            with socket.create_connection(("127.0.0.1", cluster.port)) as upstream:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                threading.Thread(target=pump, args=(self.connection, upstream), daemon=True).start()
                pump(upstream, self.connection)

    with socketserver.TCPServer(("127.0.0.1", 0), Tunnel) as tunnel:
        threading.Thread(target=tunnel.handle_request, daemon=True).start()
        url = f"http://a:b@127.0.0.1:{tunnel.server_address[1]}"
        assert connect(with_user(cluster, {"token": cluster.tokens[PRODUCT]}, **{"proxy-url": url})).get(
            NAMESPACES, None, ns
        )
    assert heads[0].startswith(f"connect 127.0.0.1:{cluster.port}")
    assert "proxy-authorization: basic ytpi" in heads[0]


def test_a_server_below_a_path_as_rancher_has_it(cluster, proxy):
    paths = []
    proxy.intercept = lambda call: paths.append(call.path) or Reply(200, b"{}")
    connect(with_user(cluster, {"token": "any"}, server=f"{proxy.url}/k8s/clusters/c-1/")).get(PODS, "ml", "a")
    assert [path.partition("?")[0] for path in paths] == ["/k8s/clusters/c-1/api/v1/namespaces/ml/pods/a"]
