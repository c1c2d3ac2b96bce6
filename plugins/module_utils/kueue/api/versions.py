"""Kueue's releases, and what differs between them."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...kinds.releases import has_change

_VERSION = re.compile(r"(?<![0-9.])([0-9]{1,4})\.([0-9]{1,4})(?:\.([0-9]{1,4}))?(-devel|-rc)?")


class Version(NamedTuple):
    major: int
    minor: int
    # -1 for a build on the way to the first release of a series.
    patch: int = 0

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}" + (f".{self.patch}" if self.patch >= 0 else "")

    def has(self, *firsts: Version) -> bool:
        """Whether it has a change that came with these releases, each the first of its series, in order."""
        return has_change(self, *firsts)


OLDEST_SUPPORTED = Version(0, 14, -1)
# The last series whose changes the rules here follow.
NEWEST_KNOWN = Version(0, 20)
# From these on, Kueue drops a repeated env name before it compares a pod with its Workload.
DROPS_REPEATED_ENV = {
    "containers": (Version(0, 14, 3), Version(0, 15)),
    "initContainers": (Version(0, 15, 5), Version(0, 16, 2), Version(0, 17)),
}
# From these on, Kueue looks a node up by the hostname in an assignment, and evicts the work if none has that name.
TAKES_HOSTNAME_FOR_NAME = (Version(0, 15, 7), Version(0, 16, 4), Version(0, 17, -1))
TELLS_HOSTNAME_FROM_NAME = Version(0, 19, 5)
# From this on, a container's limit stands in for its missing request before a LimitRange's defaultRequest does.
PREFERS_LIMIT_TO_DEFAULT = Version(0, 19, 3)
# From this on, a transformation also reads the resources that have an excluded prefix.
TRANSFORMS_BEFORE_EXCLUDING = Version(0, 19, 6)
# From the first on, waitForPodsReady has a recoveryTimeout by default. From the second on, it is on by default.
RECOVERY_TIMEOUT_BY_DEFAULT, WAITS_FOR_PODS_BY_DEFAULT = Version(0, 16, -1), Version(0, 19, -1)
# From this on, a pod group counts as ready although one of its pods has succeeded.
SUCCEEDED_PODS_ARE_READY = Version(0, 20)
# From these on, Kueue compares a selector with a flavor on its own keys, and not on those of all flavors in its group.
COMPARES_OWN_KEYS = (Version(0, 17, 6), Version(0, 18, 2), Version(0, 19))
# From this on, Kueue writes PodsReady together with the admission.
ADMISSION_HAS_READINESS = Version(0, 18)
SERVES_V1BETA2 = Version(0, 15, -1)
# The series from which each feature gate is on by default.
GATES = {
    "ManagedJobsNamespaceSelectorAlwaysRespected": Version(0, 15, -1),
    "WorkloadPriorityClassDefaulting": Version(0, 20, -1),
    "TopologyAwareScheduling": Version(0, 14, -1),
    "TASFailedNodeReplacement": Version(0, 14, -1),
    "KueueDRAIntegration": Version(0, 18, -1),
    "KueueDRARejectWorkloadsWhenDRADisabled": Version(0, 18, -1),
    "KueueDRAIntegrationExtendedResource": Version(0, 19, -1),
    "SkipReassignmentForPodOwnedWorkloads": Version(0, 19, -1),
}
RENAMED_GATES = {
    "DynamicResourceAllocation": "KueueDRAIntegration",
    "DRAExtendedResources": "KueueDRAIntegrationExtendedResource",
}


def counts_newly_annotated_twice(version: Version) -> bool:
    """Whether this Kueue goes on counting a pod on its node once it gets a topology annotation, even when gone."""
    caches_pods = version.has(Version(0, 14, 8), Version(0, 15, 3), Version(0, 16))
    return caches_pods and not version.has(Version(0, 16, 6), Version(0, 17, 1))


def parse_version(text: str) -> Version | None:
    found = _VERSION.search(text)
    if not found:
        return None
    major, minor, patch, prerelease = found.groups()
    return Version(int(major), int(minor), -1 if prerelease else int(patch or 0))


def tag_of(image: str) -> str:
    return image.partition("@")[0].rpartition("/")[2].partition(":")[2]
