"""Each kubeconfig goes through the real kubectl and through us, and both must connect as the row says."""

import json
import subprocess
from dataclasses import dataclass, field

import pytest
import yaml
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.connection import Connection
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.proxies import proxy_for
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.transport import Limits, Request, Transport

from sandbox.binaries import binary
from tests.integration.connection.scene import EXEC_V1, REFUSED, oidc, plugin
from tests.integration.connection.servers import id_token


@dataclass
class Row:
    """`ours` is an identity, or words of our refusal. `kubectl` is given only where it is meant to differ."""

    ours: dict | str
    user: dict | None = None
    cluster: dict | None = None
    env: dict = field(default_factory=dict)
    servers: dict = field(default_factory=dict)
    kubectl: dict | str | None = None


CA, CA_DATA, INSECURE = "certificate-authority", "certificate-authority-data", "insecure-skip-tls-verify"
TOKEN, FILE, EXEC = {"token": "t"}, {"token": "file"}, {"token": "exec"}
BASIC, ALICE = {"username": "u", "password": "p"}, {"client-certificate": "alice.crt", "client-key": "alice.key"}
ALICE_DATA = {"client-certificate-data": "<base64 alice.crt>", "client-key-data": "<base64 alice.key>"}
AS_ALICE, REFRESHED = {"certificate": "alice"}, {"oidc": "refreshed by cli:s"}
UNTRUSTED, BY_NAME = "Check the cluster's CA", {"server": "https://api.test"}


def issuing(name, **status):
    """A plugin that hands out this certificate."""
    pems = {"clientCertificateData": f"<json {name}.crt>", "clientKeyData": f"<json {name}.key>"}
    return plugin(status | pems)


TLS = {
    "a root": Row(TOKEN),
    "a root as data": Row(TOKEN, cluster={CA: None, CA_DATA: "<base64 root.crt>"}),
    "a file beside empty data": Row(TOKEN, cluster={CA_DATA: ""}),
    "an intermediate": Row(TOKEN, cluster={CA: "intermediate.crt"}),
    "an intermediate as data": Row(TOKEN, cluster={CA: None, CA_DATA: "<base64 intermediate.crt>"}),
    "the server's own certificate": Row(TOKEN, cluster={CA: "pinned.crt"}, servers={"server": "pinned"}),
    "an intermediate that did not sign": Row(UNTRUSTED, cluster={CA: "intermediate.crt"}, servers={"server": "pinned"}),
    "a stranger": Row(UNTRUSTED, cluster={CA: "stranger.crt"}),
    "no CA": Row(UNTRUSTED, cluster={CA: None}),
    "the system's CAs": Row(TOKEN, cluster={CA: None}, env={"SSL_CERT_FILE": "<folder>/root.crt"}),
    "a CA replaces the system's": Row(
        UNTRUSTED, cluster={CA: "stranger.crt"}, env={"SSL_CERT_FILE": "<folder>/root.crt"}
    ),
    "a missing CA": Row("Correct its path", cluster={CA: "none.crt"}),
    "a CA that is no PEM": Row("must be PEM", cluster={CA: "token"}),
    "a CA that is no base64": Row(
        "not base64", cluster={CA: None, CA_DATA: "!!!!"}, env={"SSL_CERT_FILE": "<folder>/root.crt"}
    ),
    "an expired certificate": Row("expired", servers={"server": "expired"}),
    "another host's certificate": Row("mismatch", servers={"server": "named"}),
    "tls-server-name": Row(TOKEN, cluster={"tls-server-name": "other.test"}, servers={"server": "named"}),
    "a wrong tls-server-name": Row("mismatch", cluster={"tls-server-name": "other.test"}),
    "no verification": Row(TOKEN, cluster={CA: None, INSECURE: True}, servers={"server": "impostor"}),
    "verification, in quotes": Row(UNTRUSTED, cluster={CA: None, INSECURE: "false"}, servers={"server": "impostor"}),
    "a slash after the server": Row(TOKEN, cluster={"server": "<api>/"}),
    "a port that is no number": Row("not a valid URL", cluster={"server": "https://127.0.0.1:x"}),
    "an unclosed bracket": Row("not a valid URL", cluster={"server": "https://[::1"}),
}
CREDENTIALS = {
    "tokenFile": Row(FILE, {"tokenFile": "token"}),
    "token and tokenFile": Row(FILE, TOKEN | {"tokenFile": "token"}),
    "token and a missing tokenFile": Row(TOKEN, TOKEN | {"tokenFile": "none"}),
    "token and an empty tokenFile": Row(TOKEN, TOKEN | {"tokenFile": "empty"}),
    "an empty token and tokenFile": Row(FILE, {"token": "", "tokenFile": "token"}),
    "a missing tokenFile": Row("correct tokenFile", {"tokenFile": "none"}),
    "an empty tokenFile": Row("It is empty", {"tokenFile": "empty"}),
    "a token of two lines": Row("line break", {"token": "a\nb"}),
    "a password": Row({"basic": "u:p"}, BASIC),
    "a password beyond Latin-1": Row({"basic": "zoë:密"}, {"username": "zoë", "password": "密"}),
    "a username alone": Row({"basic": "u:"}, {"username": "u"}),
    "a certificate": Row(AS_ALICE, ALICE),
    "a certificate as data": Row(AS_ALICE, ALICE_DATA),
    "a certificate with its chain": Row(
        {"certificate": "bob"}, {"client-certificate": "bob.crt", "client-key": "bob.key"}
    ),
    "a certificate and a token": Row(AS_ALICE | TOKEN, ALICE | TOKEN),
    "a certificate with another's key": Row("its own key", ALICE | {"client-key": "bob.key"}),
    "a certificate with no key": Row("its own key", {"client-certificate": "alice.crt"}),
    "a key with no certificate": Row(TOKEN, TOKEN | {"client-key": "none.key"}),
}
PLUGINS = {
    "a token": Row(EXEC, plugin()),
    "a certificate": Row(AS_ALICE, issuing("alice")),
    "both": Row(AS_ALICE | EXEC, issuing("alice", token="exec")),
    "half a certificate": Row("printed no", plugin({"token": "exec", "clientKeyData": "key"})),
    "nothing": Row("printed no", plugin({"token": ""})),
    "YAML": Row(EXEC, plugin(reply=f"apiVersion: {EXEC_V1}\nkind: ExecCredential\nstatus:\n  token: exec\n")),
    "a token that has expired": Row(EXEC, plugin(EXEC | {"expirationTimestamp": "2020-01-01T00:00:00Z"})),
    "beside the kubeconfig": Row(EXEC, plugin(command="./plugin", args=None)),
    "a failure": Row("exited with 3", plugin(script="exit 3")),
    "not installed": Row("Get it.", plugin(command="no-such-plugin", installHint="Get it.")),
    "a variable with no name": Row("has no name", plugin(env=[{"value": "v"}])),
    "arguments as text": Row("exec.args is not a list", plugin(args="-c true")),
    "after a token": Row(TOKEN, plugin(script="exit 3") | TOKEN),
    "after a tokenFile": Row(FILE, plugin(script="exit 3") | {"tokenFile": "token"}),
    "after a password": Row({"basic": "u:p"}, plugin(script="exit 3") | BASIC),
    "after a certificate": Row(AS_ALICE, plugin(script="exit 3") | ALICE),
    "after an empty token": Row(EXEC, plugin() | {"token": ""}),
}
NO_ISSUER_CA = {"idp_certificate_authority_data": None}
OIDC = {
    "a valid token": Row({"oidc": "valid"}, oidc("missing", id_token=id_token("valid"))),
    "an expired one": Row(REFRESHED, oidc()),
    "one with no expiry": Row(REFRESHED, oidc(id_token=id_token("endless", None))),
    "one that is no JWT": Row("not a JWT", oidc(id_token="opaque")),
    "no id-token": Row(REFRESHED, oidc(id_token=None)),
    "no client-secret": Row({"oidc": "refreshed by cli:"}, oidc(client_secret=None)),
    "a secret to escape": Row({"oidc": "refreshed by cli:a+b %é"}, oidc(client_secret="a+b %é")),
    "the client in the form": Row(REFRESHED, oidc("form")),
    "a public client in the form": Row({"oidc": "refreshed by cli:"}, oidc("form", client_secret=None)),
    "no refresh-token": Row("no refresh-token", oidc(refresh_token=None)),
    "no client-id": Row("no client-id", oidc(client_id=None)),
    "a revoked refresh-token": Row("(invalid_grant). Log in again", oidc(refresh_token="revoked")),
    "no id_token in the reply": Row("scope openid", oidc("oauth")),
    "a slash after the issuer": Row(REFRESHED, oidc("plain/")),
    "an issuer that has moved": Row(REFRESHED, oidc("moved")),
    "no such issuer": Row("Check idp-issuer-url", oidc("missing")),
    "the issuer's CA as a file": Row(REFRESHED, oidc(**NO_ISSUER_CA, idp_certificate_authority="<folder>/root.crt")),
    "an intermediate as its CA": Row(REFRESHED, oidc(idp_certificate_authority_data="<base64 intermediate.crt>")),
    "the system's CAs": Row(REFRESHED, oidc(**NO_ISSUER_CA), env={"SSL_CERT_FILE": "<folder>/root.crt"}),
    "not the cluster's CA": Row("idp-certificate-authority", oidc(**NO_ISSUER_CA)),
    "an issuer behind a proxy that is down": Row(
        "gave no reply", oidc(idp_issuer_url="https://api.test"), env={"HTTPS_PROXY": "<issuer>"}
    ),
    "after a token": Row(TOKEN, oidc() | TOKEN),
    "after a password": Row({"basic": "u:p"}, oidc() | BASIC),
    "with a certificate": Row(AS_ALICE | REFRESHED, oidc() | ALICE),
    "an unknown provider": Row("not supported", {"auth-provider": {"name": "other"}}),
}
IMPERSONATION = {
    "a user": Row(TOKEN | {"user": ["zoë 密"]}, TOKEN | {"as": "zoë 密"}),
    "everything": Row(
        TOKEN | {"user": ["u"], "uid": ["7"], "group": ["a", "b"], "extra-x.io/a%b": ["1", "2"]},
        TOKEN | {"as": "u", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"x.io/a%b": ["1", "2"]}},
    ),
    "a UID alone": Row("but no user", TOKEN | {"as-uid": "7"}),
    "groups alone": Row("but no user", TOKEN | {"as-groups": ["a"]}),
    "extras alone": Row("but no user", TOKEN | {"as-user-extra": {"k": ["v"]}}),
    "groups as text": Row("as-groups is not a list", TOKEN | {"as": "u", "as-groups": "admins"}),
    "an extra as text": Row("as-user-extra.k is not a list", TOKEN | {"as": "u", "as-user-extra": {"k": "v"}}),
}
PROXIED = TOKEN | {"proxy": ""}
PROXIES = {
    "proxy-url": Row(PROXIED, cluster={"proxy-url": "<proxy>"}),
    "proxy-url before the variables": Row(
        PROXIED, cluster={"proxy-url": "<proxy>"}, env={"HTTPS_PROXY": "<issuer>", "NO_PROXY": "*"}
    ),
    "a proxy with TLS": Row(PROXIED, cluster={"proxy-url": "<proxy>"}, servers={"proxy": "server"}),
    "a proxy that is an impostor": Row("no reply", cluster={"proxy-url": "<proxy>"}, servers={"proxy": "impostor"}),
    "an impostor behind a proxy": Row(UNTRUSTED, cluster={"proxy-url": "<proxy>"}, servers={"server": "impostor"}),
    "tls-server-name behind a proxy": Row(
        PROXIED, cluster={"proxy-url": "<proxy>", "tls-server-name": "other.test"}, servers={"server": "named"}
    ),
    "a certificate behind a proxy": Row(AS_ALICE | {"proxy": ""}, ALICE, {"proxy-url": "<proxy>"}),
    "another scheme": Row("not supported", cluster={"proxy-url": "ftp://127.0.0.1"}),
    "no URL": Row("not valid", cluster={"proxy-url": "http://127.0.0.1:x"}),
    "HTTPS_PROXY": Row(PROXIED, cluster=BY_NAME, env={"HTTPS_PROXY": "<proxy>"}),
    "https_proxy": Row(PROXIED, cluster=BY_NAME, env={"https_proxy": "<proxy>"}),
    "capitals first": Row(PROXIED, cluster=BY_NAME, env={"HTTPS_PROXY": "<proxy>", "https_proxy": "<issuer>"}),
    "never for loopback": Row(TOKEN, env={"HTTPS_PROXY": "<proxy>"}),
}
# Release 1.0.0 connects with these, and so must every later one. docs/connection.md lists them.
GCP = {"auth-provider": {"name": "gcp", "config": {"access-token": "gcp"}}}
KEPT = {
    "a CA and no verification": Row(TOKEN, cluster={INSECURE: True}, servers={"server": "impostor"}, kubectl=REFUSED),
    "a CA as a file and as data": Row(
        TOKEN, cluster={CA: "stranger.crt", CA_DATA: "<base64 root.crt>"}, kubectl=REFUSED
    ),
    "a certificate as a file and as data": Row(
        AS_ALICE, ALICE_DATA | {"client-certificate": "bob.crt"}, kubectl=REFUSED
    ),
    "a host named only in the subject": Row(
        TOKEN, cluster={"tls-server-name": "api.test"}, servers={"server": "api.test"}, kubectl=REFUSED
    ),
    "a token and a password": Row(TOKEN, TOKEN | BASIC, kubectl=REFUSED),
    "a line end after the token": Row(TOKEN, {"token": "t\n"}, kubectl=REFUSED),
    "no credentials": Row({}, {}, kubectl=REFUSED),
    "a plugin with no interactiveMode": Row(EXEC, plugin(interactiveMode=None), kubectl=REFUSED),
    "a plugin of an old version": Row(EXEC, plugin(apiVersion=f"{EXEC_V1}alpha1"), kubectl=REFUSED),
    "a plugin and a provider": Row(REFRESHED, plugin() | oidc(), kubectl=REFUSED),
    "an id-token alone": Row({"oidc": "valid"}, oidc(id_token=id_token("valid"), client_id=None), kubectl=REFUSED),
    "the provider gcp": Row({"token": "gcp"}, GCP, kubectl=REFUSED),
    "an unknown provider and a token": Row(TOKEN, TOKEN | {"auth-provider": {"name": "other"}}, kubectl=REFUSED),
    "a server with no TLS": Row(TOKEN, servers={"server": None}, kubectl={}),
}
TABLES = {
    "TLS": TLS,
    "credentials": CREDENTIALS,
    "exec": PLUGINS,
    "OIDC": OIDC,
    "as": IMPERSONATION,
    "proxy": PROXIES,
    "kept": KEPT,
}
ROWS = {f"{table}: {name}": row for table, rows in TABLES.items() for name, row in rows.items()}


@pytest.mark.parametrize("row", ROWS.values(), ids=ROWS)
def test_the_same_identity_or_the_same_refusal(make_scene, monkeypatch, row):
    scene = make_scene(**row.servers)
    for name, value in row.env.items():
        monkeypatch.setenv(name, scene.fill(value))
    expected = REFUSED if isinstance(row.ours, str) else row.ours
    scene.write(row.user, row.cluster)
    assert scene.kubectl() == (expected if row.kubectl is None else row.kubectl), scene.said
    scene.write(row.user, row.cluster)
    assert scene.ours() == expected, scene.said
    if expected == REFUSED:
        assert row.ours in scene.said


def test_a_server_with_no_scheme_is_reached_by_tls_unlike_in_kubectl(scene):
    scene.write(cluster={"server": scene.api.url.removeprefix("https://")})
    assert (scene.kubectl(), scene.ours()) == (REFUSED, TOKEN)


def test_logins_in_urls(scene):
    proxy, server = (url.replace("://", "://u:p%40@") for url in (scene.proxy.url, scene.api.url))
    scene.write(cluster={"server": server, "proxy-url": proxy})
    assert scene.kubectl() == scene.ours() == {"basic": "u:p@", "proxy": "u:p@"}


@pytest.mark.parametrize(
    "save",
    [
        lambda document: json.dumps(document, indent="\t").encode(),
        lambda document: yaml.safe_dump(document).replace("\n", "\r\n").encode("utf-8-sig"),
        lambda document: yaml.safe_dump(document).encode("utf-16"),
        lambda document: f"---\n{yaml.safe_dump(document)}---\n".encode(),
        lambda document: yaml.safe_dump(document | {"preferences": None, "unknown": 1}).encode(),
    ],
    ids=["tabs", "Notepad", "PowerShell", "a second document", "other keys"],
)
def test_however_the_file_was_saved(scene, save):
    scene.path.write_bytes(save(scene.document()))
    assert scene.kubectl() == scene.ours() == TOKEN


def test_merged_files_with_paths_relative_to_each(scene, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    (scene.folder / "link").symlink_to(tmp_path / "elsewhere")
    first = {"users": [{"name": "it", "user": {"tokenFile": "../token"}}], "current-context": "it"}
    (scene.folder / "link/first").write_text(json.dumps(first))
    scene.path.write_text(json.dumps(scene.document(ALICE) | {"current-context": "other"}))
    monkeypatch.setenv("KUBECONFIG", scene.fill("<folder>/none::<folder>/link/first:<folder>/empty:<folder>/config"))
    assert scene.kubectl() == scene.ours() == FILE


@pytest.mark.parametrize(
    "cluster",
    [
        {},
        {CA: None, CA_DATA: "<base64 root.crt>", "tls-server-name": "api.test", "disable-compression": True},
        {CA: None, INSECURE: True, "proxy-url": "<proxy>"},
        {"extensions": [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}]},
    ],
)
def test_a_plugin_is_told_the_same_about_the_cluster(scene, cluster):
    script = """printf '%s\\n' "$KUBERNETES_EXEC_INFO" >> '<folder>/told'; printf %s "$REPLY" """
    scene.write(plugin(script=script, provideClusterInfo=True), cluster)
    assert scene.kubectl() == scene.ours() != REFUSED
    kubectls, ours = (json.loads(line) for line in (scene.folder / "told").read_text().splitlines() if line)
    ours["spec"]["cluster"].setdefault("config", None)
    assert ours == kubectls
    assert (CA_DATA in ours["spec"]["cluster"]) == (INSECURE not in cluster)


@pytest.mark.parametrize(
    ("host", "no_proxy", "proxied"),
    [
        ("api.corp.test", "", True),
        ("api.corp.test", "*", False),
        ("api.corp.test", "other.test, *", False),
        ("api.corp.test", "corp.test", False),
        ("corp.test", "corp.test", False),
        ("api.corp.test", ".corp.test", False),
        ("corp.test", ".corp.test", True),
        ("api.corp.test", "*.corp.test", False),
        ("corp.test", "*.corp.test", True),
        ("mycorp.test", "corp.test", True),
        ("mycorp.test", "*corp.test", True),
        ("API.corp.test", " other.test , api.CORP.test ,", False),
        ("api.corp.test", "other.test api.corp.test", True),
        ("api.corp.test", "corp.test:PORT", False),
        ("api.corp.test", ".corp.test:PORT", False),
        ("api.corp.test", "corp.test:1", True),
        ("api.corp.test", ":PORT", True),
        ("api.corp.test", "https://api.corp.test", True),
        ("api.corp.test", "0.0.0.0/0", True),
        ("192.0.2.7", "*", False),
        ("192.0.2.7", "192.0.2.7", False),
        ("192.0.2.7", "192.0.2.7:PORT", False),
        ("192.0.2.7", "192.0.2.7:1", True),
        ("192.0.2.7", "192.0.2.0/24", False),
        ("192.0.2.7", "other.test, 192.0.2.1/24", False),
        ("192.0.2.7", "192.0.2.128/25", True),
        ("192.0.2.7", "2.7", True),
        ("192.0.2.7", "192.0.2.*", True),
        ("192.0.2.7", "::/0", True),
        ("[2001:db8::7]", "2001:db8::/32", False),
        ("[2001:db8::7]", "2001:db8:0::7", False),
        ("[2001:db8::7]", "[2001:db8::7]:PORT", False),
        ("[2001:db8::7]", "[2001:db8::7]:1", True),
        ("[::ffff:192.0.2.7]", "192.0.2.0/24", False),
        ("127.0.0.2", "", False),
        ("[::1]", "", False),
        ("localhost", "", False),
    ],
)
def test_no_proxy(scene, monkeypatch, host, no_proxy, proxied):
    monkeypatch.setenv("HTTPS_PROXY", scene.proxy.url)
    # Without the proxy, a port that cannot exist stops kubectl before it looks up or dials the host.
    monkeypatch.setenv("NO_PROXY", no_proxy.replace("PORT", "99999"))
    scene.write(cluster={"server": f"https://{host}:99999", "tls-server-name": "api.test"})
    assert scene.kubectl() == (PROXIED if proxied else REFUSED), scene.said
    assert proxied or "invalid port" in scene.said
    monkeypatch.setenv("NO_PROXY", no_proxy.replace("PORT", "6443"))
    assert proxy_for(f"https://{host}:6443") == (scene.proxy.url if proxied else None)


def test_a_real_api_server_sees_the_same_impersonation(cluster, scene):
    document = json.loads(cluster.kubeconfig.read_text())
    user = {"as": "zoë", "as-uid": "7", "as-groups": ["a"], "as-user-extra": {"example.com/scope": ["x", "y"]}}
    document["users"][0]["user"] |= user
    scene.path.write_text(json.dumps(document))
    kubectls = json.loads(subprocess.check_output([binary("kubectl"), "auth", "whoami", "--output=json"]))
    review = Request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", "ask", body={})
    ours = Transport(Connection({}), Limits()).call(review)
    expected = {"username": "zoë", "uid": "7", "groups": ["a", "system:authenticated"], "extra": user["as-user-extra"]}
    assert ours["status"]["userInfo"] == kubectls["status"]["userInfo"] == expected


@pytest.mark.parametrize(
    ("user", "options", "expected"),
    [
        (ALICE | plugin(script="exit 3"), {"api_key": "k"}, {"token": "k"}),
        (ALICE | TOKEN, {"username": "a", "password": "b"}, {"basic": "a:b"}),
        (
            TOKEN,
            {"client_cert": "bob.crt", "client_key": "bob.key", "api_key": "k"},
            {"certificate": "bob", "token": "k"},
        ),
        (ALICE_DATA | TOKEN, {"client_cert": "bob.crt", "client_key": "bob.key"}, {"certificate": "bob"} | TOKEN),
        (
            issuing("alice", token="exec"),
            {"client_cert": "bob.crt", "client_key": "bob.key"},
            {"certificate": "bob"} | EXEC,
        ),
        (TOKEN | {"as": "u", "as-groups": ["a"]}, {"impersonate_user": "v"}, TOKEN | {"user": ["v"], "group": ["a"]}),
        (TOKEN, {"ca_cert": "stranger.crt"}, REFUSED),
        (TOKEN, {"ca_cert": "stranger.crt", "validate_certs": False}, TOKEN),
    ],
)
def test_options_are_laid_over_the_kubeconfig(scene, monkeypatch, user, options, expected):
    monkeypatch.chdir(scene.folder)
    scene.write(user, {CA: None, CA_DATA: "<base64 root.crt>"})
    assert scene.ours(**options) == expected
