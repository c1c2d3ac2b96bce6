"""What Workloads ask for, and what ClusterQueues have."""

import re
from collections import Counter
from fractions import Fraction

from tests.support.safety import conditions

_SUFFIXES = {"": 1, "m": Fraction(1, 1000), "k": 10**3, "M": 10**6, "G": 10**9, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30}


def amount(quantity):
    number, suffix = re.fullmatch(r"([\d.]+)(\D*)", str(quantity)).groups()
    return Fraction(number) * _SUFFIXES[suffix]


def quantity(value):
    return str(value) if value.denominator == 1 else f"{int(value * 1000)}m"


def _total(resource_lists):
    total = Counter()
    for resources in resource_lists:
        total.update({name: amount(value) for name, value in resources.items()})
    return total


def flavors(cluster_queue):
    """For each resource, its first flavor and the nominal quota there."""
    first = (group["flavors"][0] for group in cluster_queue["spec"].get("resourceGroups", []))
    return {
        each["name"]: (flavor["name"], amount(each["nominalQuota"])) for flavor in first for each in flavor["resources"]
    }


def admission_for(workload, cluster_queue):
    """None if it asks for a resource that the queue does not cover."""
    covered, assignments = flavors(cluster_queue), []
    for pod_set in workload["spec"]["podSets"]:
        containers = pod_set["template"]["spec"]["containers"]
        requests = _total(container.get("resources", {}).get("requests", {}) for container in containers)
        if requests.keys() - covered.keys():
            return None
        assignments.append(
            {
                "name": pod_set["name"],
                "count": pod_set["count"],
                "flavors": {name: covered[name][0] for name in requests},
                "resourceUsage": {name: quantity(value * pod_set["count"]) for name, value in requests.items()},
            }
        )
    return {"clusterQueue": cluster_queue["metadata"]["name"], "podSetAssignments": assignments}


def charge(*admissions):
    return _total(each.get("resourceUsage", {}) for admission in admissions for each in admission["podSetAssignments"])


def reservation(workload):
    """Its admission, while that counts against the quota."""
    return None if "Finished" in conditions(workload) else workload.get("status", {}).get("admission")
