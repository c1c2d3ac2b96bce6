"""Runs the stand-in as a sandbox's Kueue manager."""

import sys
from pathlib import Path

from tests.support.kueue_manager import Manager


class StandInManager(Manager):
    frameworks = ("batch/job", "pod")

    def program(self):
        return [sys.executable, "-m", __package__], {"PYTHONPATH": str(Path(__file__).parents[3])}


stand_in_kueue = StandInManager.on_new_cluster
