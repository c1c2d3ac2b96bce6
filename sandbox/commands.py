"""Running Ansible so that it can reach nothing but a sandbox."""

from __future__ import annotations

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def tool(name: str) -> str:
    """A command from the same environment as this Python."""
    return str(Path(sys.executable).with_name(name))


def sealed_environment(kubeconfig: Path | None = None) -> dict[str, str]:
    """This process's environment, without anything that could lead to the user's own clusters."""
    leads = ("K8S_AUTH_", "KUBE", "ANSIBLE_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(leads)}
    return kept | {
        "KUBECONFIG": str(kubeconfig or os.devnull),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        # The user's ansible.cfg may name their inventory.
        "ANSIBLE_CONFIG": str(ROOT / "sandbox" / "ansible.cfg"),
    }
