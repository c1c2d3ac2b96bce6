"""The auth providers `gcp` and `azure`, which kubectl has dropped. Only they need the kubernetes library."""

from __future__ import annotations

from . import kubeconfig
from .errors import Failure
from .libraries import requiring

NAMES = ("gcp", "azure")


def token(context: kubeconfig.Context, persist: bool) -> str:
    """Return the auth provider's token; empty if the installed library has dropped the provider too.

    A refreshed token is kept in `context`.
    """
    provider = context.user["auth-provider"]
    document = {
        "current-context": "it",
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": {}}],
        "users": [{"name": "it", "user": {"auth-provider": provider}}],
    }

    def save() -> None:
        with kubeconfig.stored_provider(context) as stored:
            if context.user_file and (problem := stored.save(provider["config"])):
                raise Failure(f"persist_config is set, but {problem}")

    with requiring("kubernetes"):
        import kubernetes.client
        import kubernetes.config
    loaded = kubernetes.client.Configuration()
    try:
        loader = kubernetes.config.kube_config.KubeConfigLoader(document, config_persister=save if persist else None)
        loader.load_and_set(loaded)
    except Exception as error:  # noqa: BLE001 - each cloud's library has errors of its own
        raise Failure(
            f"The auth provider {provider['name']} gave no token ({error}). Log in again, or use its exec plugin."
        ) from None
    return str(next(iter(loaded.api_key.values()), "")).removeprefix("Bearer ")
