"""What the survey reads besides work and nodes: stated shares, and devices that come through claims."""

import yaml

from sandbox import objects as make
from tests.support.queue_manifests import delete_declared

DRIVER = "gpu.example.com"


def test_a_resource_quota_is_the_share_and_claimed_devices_are_counted(api, ns, run_module):
    pool, request = {"name": ns, "generation": 1, "resourceSliceCount": 1}, {"deviceClassName": DRIVER, "count": 2}
    devices = {"driver": DRIVER, "nodeName": ns, "pool": pool, "devices": [{"name": f"gpu-{n}"} for n in range(4)]}
    selectors = [{"cel": {"expression": f'device.driver == "{DRIVER}"'}}]
    shared = [
        api.create(make.node(ns) | {"status": {"allocatable": {"cpu": "900"}}}),
        api.create({"kind": "DeviceClass", "metadata": {"name": DRIVER}, "spec": {"selectors": selectors}}),
        api.create({"kind": "ResourceSlice", "metadata": {"name": ns}, "spec": devices}),
    ]
    claim = {"spec": {"devices": {"requests": [{"name": "gpu", "exactly": request}]}}}
    api.create({"kind": "ResourceClaimTemplate", "metadata": make.metadata(ns, "two"), "spec": claim})
    api.create(make.pod(ns, "train", node=ns, resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "two"}]))
    api.create({"kind": "ResourceQuota", "metadata": make.metadata(ns, "compute"), "spec": {"hard": {"cpu": "12"}}})
    try:
        result = run_module("kueue_survey_info", namespaces=[ns])
        text, report = result["proposal"]["queues.yml"], result["report"]
        assert {"resource": DRIVER, "allocatable": "4", "queued": "0", "outside": "2"} in report["coverage"]
        assert report["device_class_mappings"] == [{"name": DRIVER, "deviceClassNames": [DRIVER]}]
        assert f"deviceClassNames: [{DRIVER}]" in "\n".join(result["text"])
        assert f"ResourceQuota {ns}/compute" in text
        assert not run_module("kueue_queues", objects=list(filter(None, yaml.safe_load_all(text))))["failed"]
        groups = api.get("ClusterQueue", None, ns)["spec"]["resourceGroups"]
        entries = [entry for group in groups for flavor in group["flavors"] for entry in flavor["resources"]]
        assert sum(int(entry["nominalQuota"]) for entry in entries if entry["name"] == DRIVER) == 4
    finally:
        delete_declared(api)
        for obj in shared:
            api.delete(obj)
