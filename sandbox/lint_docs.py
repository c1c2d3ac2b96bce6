"""Lint the documentation of every plugin and role, and check each module's against its argument spec."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from .commands import ROOT, sealed_environment, tool

# The licence is Apache-2.0.
_ACCEPTED = {"missing-gplv3-license"}


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        # Both tools want real files at a collection's path, and would follow the links of a checkout in circles.
        copy = Path(folder, "ansible_collections", "batchops", "scheduling")
        for part in ("plugins", "roles", "meta"):
            shutil.copytree(ROOT / part, copy / part)
        for part in ("galaxy.yml", "README.md"):
            shutil.copy(ROOT / part, copy)
        environment = sealed_environment() | {"ANSIBLE_COLLECTIONS_PATH": folder}
        lint = [tool("antsibull-docs"), "lint-collection-docs", "--plugin-docs", "--skip-rstcheck", "."]
        linted = subprocess.run(lint, cwd=copy, env=environment, check=False).returncode
        problems = _validate_modules(copy, environment)
    print("\n".join(problems) or "Each module's documentation matches its argument spec.")
    return 1 if linted or problems else 0


def _validate_modules(collection: Path, environment: dict[str, str]) -> list[str]:
    spec = find_spec("ansible_test")
    if spec is None or spec.origin is None:
        return ["ansible-test is not installed"]
    validator = Path(spec.origin).parent / "_util/controller/sanity/validate-modules/validate.py"
    modules = [str(path.relative_to(collection)) for path in sorted(collection.glob("plugins/modules/*.py"))]
    options = ["--format", "json", "--arg-spec", "--collection", "ansible_collections/batchops/scheduling"]
    command = [sys.executable, str(validator), *options, *modules]
    result = subprocess.run(command, cwd=collection, env=environment, capture_output=True, text=True, check=False)
    if not result.stdout.strip():
        return [result.stderr]
    return [
        f"{path}: {error['code']}: {error['msg']}"
        for path, found in json.loads(result.stdout).items()
        for error in found["errors"]
        if error["code"] not in _ACCEPTED
    ]


if __name__ == "__main__":
    sys.exit(main())
