"""The releases of Kueue whose source has been read for the pod sets that it derives.

For a new Kueue release, compare `PodSets` of each `Derived` kind, and the operator code that Kueue vendors, with the
last release here. Put differences into `in_release`, and add the release.
"""

from __future__ import annotations

import re

Release = tuple[int, int, int]

# For each minor release, its last patch that was read. Rules have changed in patch releases, so none is presumed.
_LAST_READ = {(0, 14): 8, (0, 15): 8, (0, 16): 9, (0, 17): 8, (0, 18): 6, (0, 19): 2}
RELEASES = [(*series, patch) for series, last in _LAST_READ.items() for patch in range(last + 1)]
NEWEST = RELEASES[-1]
READ = "v0.14.0 to v0.19.2"


def known_release(version: str) -> Release | None:
    """The release that a version names, or None if its source was not read.

    A candidate or a development build gives None too, since it is not the release that it is named after.
    """
    found = re.fullmatch(r"v?([0-9]{1,4})\.([0-9]{1,4})\.([0-9]{1,4})", version.strip(), re.IGNORECASE)
    if not found:
        return None
    return next((each for each in RELEASES if each == tuple(map(int, found.groups()))), None)


def has_change(release: Release, *firsts: Release) -> bool:
    """Whether a release has a change. `firsts` is the first release with it on each branch, oldest first."""
    return release >= firsts[-1] or any(release[:2] == first[:2] and release >= first for first in firsts)
