"""Documentation that all modules share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
requirements:
  - kubernetes >= 30.1
  - jmespath >= 1.0
  - urllib3 >= 2.0
notes:
  - The connection options are those of kubernetes.core. One that is not given is read from the variable
    C(K8S_AUTH_) plus its name or alias in capitals, such as C(K8S_AUTH_CONTEXT).
  - With no connection option, the module uses E(KUBECONFIG), else the service account of the pod that it runs in,
    else C(~/.kube/config). In a pod, kubectl would prefer that file.
attributes:
  action_group:
    description: Use C(group/batchops.scheduling.k8s) in C(module_defaults) to set options for all modules at once.
    support: full
    membership: [batchops.scheduling.k8s]
  check_mode:
    description: Can say what would change without changing it.
    support: full
options:
  kubeconfig:
    description:
      - The path of a kubeconfig, several paths joined by C(:), or a kubeconfig as a dictionary.
      - Several files are merged as kubectl merges them.
    type: raw
  context:
    description: The kubeconfig context. An unknown one is an error. The default is the current context.
    type: str
  host:
    description: The URL of the API server, in place of the kubeconfig's.
    type: str
  api_key:
    description: A bearer token, in place of the kubeconfig's credentials.
    type: str
  username:
    description: A user name for basic authentication.
    type: str
  password:
    description: The password for O(username).
    type: str
  validate_certs:
    description: Whether to verify the server's certificate. The default is yes, unless the kubeconfig says no.
    type: bool
    aliases: [verify_ssl]
  ca_cert:
    description: The path of the CA certificate that signed the server's.
    type: path
    aliases: [ssl_ca_cert]
  client_cert:
    description: The path of a client certificate.
    type: path
    aliases: [cert_file]
  client_key:
    description: The path of the key for O(client_cert).
    type: path
    aliases: [key_file]
  proxy:
    description: The URL of a proxy. The default is the kubeconfig's C(proxy-url), else E(HTTPS_PROXY).
    type: str
  no_proxy:
    description: Hosts, domains and networks to reach without the proxy, joined by commas.
    type: str
  proxy_headers:
    description: Headers to send to the proxy.
    type: dict
    suboptions:
      proxy_basic_auth:
        description: C(user:password) for the C(Proxy-Authorization) header.
        type: str
      basic_auth:
        description: C(user:password) for the C(Authorization) header.
        type: str
      user_agent:
        description: The C(User-Agent) header.
        type: str
  persist_config:
    description:
      - Whether to write a refreshed auth-provider token back to the kubeconfig.
      - If it is not set, that is done only when an OIDC issuer has replaced the refresh token.
    type: bool
  impersonate_user:
    description: The user to act as.
    type: str
  impersonate_groups:
    description: The groups to act as.
    type: list
    elements: str
  workers:
    description: How many requests are in flight at once.
    type: int
    default: 8
  qps:
    description: The most requests a second, on average. V(0) means no limit.
    type: float
    default: 300
  burst:
    description: How many requests may go out at once before O(qps) applies.
    type: int
    default: 500
  request_timeout:
    description: Seconds to wait for the reply to one request.
    type: float
    default: 60
  retries:
    description: How often a request is tried again after a 429, a 5xx, a timeout or a dropped connection.
    type: int
    default: 8
"""

    SCOPE = r"""
options:
  namespaces:
    description: The namespaces to look in. One that does not exist is an error.
    type: list
    elements: str
  namespace_selector:
    description: A label selector, as for kubectl. The namespaces that it matches are added to O(namespaces).
    type: str
"""

    WRITER = r"""
options: {}
attributes:
  diff_mode:
    description: Shows each change with C(--diff).
    support: full
  idempotent:
    description: A second run with the same options writes nothing.
    support: full
"""
