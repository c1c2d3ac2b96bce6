"""python -m sandbox: install the servers, run the demo, or leave a cluster up."""

from __future__ import annotations

import argparse
import signal
import sys

from . import binaries, demo

parser = argparse.ArgumentParser(prog="python -m sandbox", description=__doc__)
commands = {"install": binaries.install, "demo": demo.show, "up": demo.stay_up, "queues": demo.stay_up_with_queues}
parser.add_argument("command", choices=list(commands))
# Unwind on SIGTERM too, so that the servers are stopped.
signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
try:
    commands[parser.parse_args().command]()
except KeyboardInterrupt:
    sys.exit(130)
