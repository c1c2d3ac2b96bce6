import re

import pytest
from ansible_collections.batchops.scheduling.plugins.plugin_utils.contexts import host_names
from ansible_collections.batchops.scheduling.plugins.plugin_utils.report_files import METRICS, PAGE, SUMMARY, safe_name
from hypothesis import given
from hypothesis import strategies as st

NAMES = st.lists(st.text("ab/:.-é ", max_size=4) | st.text(), unique=True)


@pytest.mark.parametrize(
    ("context", "host"),
    [
        ("arn:aws:eks:eu-west-1:111122223333:cluster/prod", "prod.eu-west-1.111122223333"),
        ("arn:aws-us-gov:eks:us-gov-west-1:111122223333:cluster/a_b", "a_b.us-gov-west-1.111122223333"),
        ("gke_project_europe-west4_train", "gke_project_europe-west4_train"),
        ("kubernetes-admin@kubernetes", "kubernetes-admin-kubernetes"),
        ("ml/api-example-com:6443/kube:admin", "ml-api-example-com-6443-kube-admin"),
        ("../../etc", "etc"),
    ],
)
def test_host_names(context, host):
    assert host_names([context]) == [host]


def test_a_plain_name_is_kept_in_a_clash_and_a_reserved_one_is_not():
    plain, other, reserved = host_names(["a-b", "a/b", "all"])
    assert plain == "a-b"
    assert other.startswith("a-b-")
    assert reserved.startswith("all-")


@given(NAMES)
def test_host_names_are_distinct_usable_and_independent_of_order(contexts):
    hosts = host_names(contexts)
    assert len(set(hosts)) == len(contexts)
    assert all(safe_name(host) == host for host in hosts if host not in (SUMMARY, PAGE, METRICS))
    assert host_names(contexts[::-1]) == hosts[::-1]


@given(NAMES)
def test_each_host_has_one_folder_of_its_own(hosts):
    folders = {safe_name(host) for host in hosts}
    assert len(folders) == len(hosts)
    assert all(re.fullmatch(r"\w[\w.-]{0,130}", folder, re.ASCII) for folder in folders)


def test_a_host_cannot_take_the_place_of_a_fleet_report():
    assert safe_name("index.html") != "index.html"
