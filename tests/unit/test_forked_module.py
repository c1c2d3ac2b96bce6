import re
import sys

import pytest
from ansible_collections.batchops.scheduling.plugins.plugin_utils import forked_module

from sandbox.commands import ROOT


@pytest.mark.parametrize(("release", "forks"), [((2, 17), False), ((2, 18), True), ((2, 22), True), ((2, 23), False)])
def test_a_module_is_forked_only_on_a_tested_release_of_ansible(monkeypatch, release, forks):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(forked_module, "ANSIBLE_RELEASE", release)
    assert forked_module.can_fork(sys.executable, {}) is forks


def test_make_tests_the_oldest_and_the_newest_of_those_releases():
    line = re.search(r"^ANSIBLE_VERSIONS \?= (.*)$", (ROOT / "Makefile").read_text(), re.MULTILINE)
    releases = [tuple(map(int, version.split(".")[:2])) for version in line[1].split()]
    assert releases == [min(forked_module.TESTED_RELEASES), max(forked_module.TESTED_RELEASES)]


def test_a_module_that_dies_fails_its_task():
    output = forked_module.run_forked(lambda: sys.exit("out of luck"), {}, {}, str(ROOT))
    result = forked_module.read_result(None, output)
    assert (result["failed"], result["rc"], result["module_stderr"]) == (True, 1, "out of luck\n")
