"""`ansible-test sanity` and the lint of the documentation, on a machine that reaches only a package index.

Eight of its tests first download an installer from Ansible's own servers. Their checkers come with ansible-core,
and are run here directly.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

from .commands import ROOT, sealed_environment, tool

_NAME = "batchops.scheduling"
_PATH = "ansible_collections/batchops/scheduling"
_PYTHON = "{}.{}".format(*sys.version_info)
_FOLDERS = ("changelogs", "docs", "examples", "extensions", "meta", "playbooks", "plugins", "roles", "tests/sanity")
_FILES = ("CHANGELOG.md", "README.md", "galaxy.yml", "tests/config.yml")


def _package(name: str) -> Path:
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        raise SystemExit(f"{name} is not installed. Run make lint, which installs it.")
    return Path(spec.origin).parent


class Collection:
    """A copy at a collection's path: the tools would follow the links of a checkout in circles."""

    def __init__(self, root: Path) -> None:
        self.root, self.folder = root, root / _PATH
        for name in _FOLDERS:
            shutil.copytree(
                ROOT / name, self.folder / name, ignore=shutil.ignore_patterns("collections", "__pycache__")
            )
        for name in _FILES:
            shutil.copy(ROOT / name, self.folder / name)
        self.checkers = _package("ansible_test") / "_util/controller/sanity"
        [ignores] = self.folder.glob("tests/sanity/ignore-*.txt")
        self.ignored = {tuple(line.split()[:2]) for line in ignores.read_text().splitlines()}

    def files(self, *patterns: str) -> list[str]:
        return sorted(str(path.relative_to(self.folder)) for pattern in patterns for path in self.folder.glob(pattern))

    def run(self, *command: str | Path, **env: str) -> subprocess.CompletedProcess[str]:
        env = sealed_environment() | {"ANSIBLE_COLLECTIONS_PATH": str(self.root)} | env
        return subprocess.run(
            command, cwd=self.folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )

    def output(self, *command: str | Path, **env: str) -> list[str]:
        """For a checker that is silent when all is well."""
        done = self.run(*command, **env)
        return (done.stdout + done.stderr).splitlines() or ([f"exit {done.returncode}"] if done.returncode else [])

    def failure(self, *command: str | Path) -> list[str]:
        """For one that tells by its exit code."""
        done = self.run(*command)
        return [done.stdout + done.stderr] if done.returncode else []


def _ansible_doc(collection: Collection) -> Iterator[str]:
    for folder in ("modules", "inventory", "lookup", "filter"):
        names = [f"{_NAME}.{Path(path).stem}" for path in collection.files(f"plugins/{folder}/*.py")]
        for form in ([], ["--json"]):
            done = collection.run(tool("ansible-doc"), "--type", folder.removesuffix("s"), *form, *names)
            if done.returncode or done.stderr:
                yield f"{folder}: {done.stderr}"


def _changelog(collection: Collection) -> list[str]:
    checker = collection.checkers / "code-smell/changelog.py"
    return collection.output(sys.executable, checker, *collection.files("changelogs/fragments/*"), PYTHONPATH="")


def _import(collection: Collection) -> Iterator[str]:
    """With no library but those of ansible-core in reach."""
    libraries = collection.root / "libraries"
    libraries.mkdir()
    for name in ("ansible", "jinja2", "markupsafe", "yaml"):
        (libraries / name).symlink_to(_package(name))
    for metadata in _package("jinja2").parent.glob("[Jj]inja2-*.dist-info"):
        (libraries / metadata.name).symlink_to(metadata)
    tools = _package("ansible_test") / "_util"
    of_modules = collection.files("plugins/modules/*.py", "plugins/module_utils/**/*.py")
    of_plugins = [path for path in collection.files("plugins/**/*.py") if path not in of_modules]
    for kind, paths in (("module", of_modules), ("plugin", of_plugins)):
        yield from collection.output(
            *(sys.executable, "-S", f"{tools}/target/sanity/import/importer.py", *paths),
            PYTHONPATH=str(libraries),
            SANITY_TEMP_PATH=str(libraries),
            SANITY_IMPORTER_TYPE=kind,
            SANITY_COLLECTION_FULL_NAME=_NAME,
            SANITY_EXTERNAL_PYTHON=sys.executable,
            SANITY_YAML_TO_JSON=str(tools / "controller/tools/yaml_to_json.py"),
            ANSIBLE_CONTROLLER_MIN_PYTHON_VERSION=_PYTHON,
        )


def _pep8(collection: Collection) -> list[str]:
    ignored = re.findall(r"(?m)^[EW]\d+", (collection.checkers / "pep8/current-ignore.txt").read_text())
    options = ("--max-line-length=160", f"--config={os.devnull}", f"--ignore={','.join(ignored)}")
    return collection.output(sys.executable, "-m", "pycodestyle", *options, *collection.files("**/*.py"))


def _pylint(collection: Collection) -> list[str]:
    plugins = collection.checkers / "pylint/plugins"
    done = collection.run(
        *(sys.executable, "-m", "pylint", "--output-format=json", "--persistent=n", f"--py-version={_PYTHON}"),
        f"--rcfile={collection.checkers / 'pylint/config/collection.cfg'}",
        f"--load-plugins={','.join(path.stem for path in plugins.glob('*.py'))}",
        *(f"--collection-name={_NAME}", f"--collection-path={collection.folder}", *collection.files("**/*.py")),
        PYTHONPATH=f"{plugins}{os.pathsep}{collection.root}",
        ANSIBLE_TEST_MODULES_PATH=f"{collection.folder}/plugins/modules/",
        ANSIBLE_TEST_MODULE_UTILS_PATH=f"{collection.folder}/plugins/module_utils/",
    )
    return done.stderr.splitlines() or [
        f"{found['path']}:{found['line']}: {found['symbol']}: {found['message']}"
        for found in json.loads(done.stdout)
        if (found["path"], f"pylint:{found['symbol']}") not in collection.ignored
    ]


def _runtime_metadata(collection: Collection) -> list[str]:
    checker = collection.checkers / "code-smell/runtime-metadata.py"
    return collection.output(sys.executable, checker, "meta/runtime.yml")


def _validate_modules(collection: Collection) -> Iterator[str]:
    checker = collection.checkers / "validate-modules/validate.py"
    for folder in ("modules", "inventory", "lookup"):
        options = ("--format=json", "--arg-spec", "--collection", _PATH, f"--plugin-type={folder.removesuffix('s')}")
        done = collection.run(sys.executable, checker, *options, *collection.files(f"plugins/{folder}/*.py"))
        yield from done.stderr.splitlines() or (
            f"{path}: {error['code']}: {error['msg']}"
            for path, found in json.loads(done.stdout).items()
            for error in found["errors"]
            if (path, f"validate-modules:{error['code']}") not in collection.ignored
        )


def _yamllint(collection: Collection) -> list[str]:
    plugins = [path for path in collection.files("plugins/*/*.py") if "module_utils" not in path]
    paths = (*collection.files("**/*.yml", "**/*.yaml"), *plugins)
    done = collection.run(sys.executable, collection.checkers / "yamllint/yamllinter.py", *paths)
    return done.stderr.splitlines() or [
        f"{found['path']}:{found['line']}: {found['code']}: {found['message']}"
        for found in json.loads(done.stdout)["messages"]
        if (found["path"], f"yamllint:{found['code']}") not in collection.ignored
    ]


_RUN_DIRECTLY: dict[str, Callable[[Collection], list[str] | Iterator[str]]] = {
    "ansible-doc": _ansible_doc,
    "changelog": _changelog,
    "import": _import,
    "pep8": _pep8,
    "pylint": _pylint,
    "runtime-metadata": _runtime_metadata,
    "validate-modules": _validate_modules,
    "yamllint": _yamllint,
}


def _ansible_test(collection: Collection) -> list[str]:
    skips = (f"--skip-test={name}" for name in _RUN_DIRECTLY)
    return collection.failure(tool("ansible-test"), "sanity", "--local", f"--python={_PYTHON}", *skips)


def _antsibull_docs(collection: Collection) -> list[str]:
    return collection.failure(tool("antsibull-docs"), "lint-collection-docs", "--plugin-docs", "--skip-rstcheck", ".")


def main(names: list[str]) -> int:
    checks = {"ansible-test": _ansible_test, **_RUN_DIRECTLY, "antsibull-docs": _antsibull_docs}
    if unknown := set(names) - checks.keys():
        raise SystemExit(f"There is no check {min(unknown)}. Name any of: {', '.join(checks)}.")
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        collection = Collection(Path(folder).resolve())
        for name in names or checks:
            problems = list(checks[name](collection))
            print(f"{name}: {'failed' if problems else 'ok'}", *problems, sep="\n  ", flush=True)
            failed |= bool(problems)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
