"""A module gives the same result in a fork of Ansible's worker as when Ansible ships it."""

import json
import sys
from pathlib import Path

from sandbox import objects as make
from sandbox.commands import ROOT
from tests.support.playbooks import run_playbook

PLAY = """
- hosts: localhost
  gather_facts: false
  module_defaults:
    group/batchops.scheduling.k8s: {namespaces: ["{{ ns }}"]}
  tasks:
    - batchops.scheduling.pod_labels: &call {labels: {a: b}, kubeconfig: beside-playbook}
      check_mode: true
      register: forked
    - batchops.scheduling.pod_labels: *call
      check_mode: true
      delegate_to: localhost
      register: delegated
    - batchops.scheduling.pod_labels: *call
      check_mode: true
      environment: {PYTHONHASHSEED: "1"}
      register: other_python
    - batchops.scheduling.pod_labels: {labels: {a: b}}
      check_mode: true
      environment: "{{ item }}"
      loop: [{K8S_AUTH_CONTEXT: missing}, {}]
      failed_when: false
      register: looped
    - batchops.scheduling.pod_labels: *call
      vars: {ansible_python_interpreter: "{{ python_without_space }}"}
      async: 120
      poll: 1
      register: waited
    - ansible.builtin.copy:
        content: "{{ [forked, delegated, other_python, looped, waited] | to_json }}"
        dest: results.json
"""


def test_forked_delegated_and_async(cluster, ns, tmp_path):
    cluster.api.create(make.pod(ns, "a"))
    (tmp_path / "play.yml").write_text(PLAY)
    (tmp_path / "beside-playbook").write_text(cluster.kubeconfig.read_text())
    # Ansible's async does not quote the interpreter's path, and the clone's folder may have a space.
    (tmp_path / "venv").symlink_to(sys.prefix)
    python = tmp_path / "venv" / Path(sys.executable).relative_to(sys.prefix)
    played = run_playbook(
        *(tmp_path / "play.yml", "-vvv"),
        kubeconfig=cluster.kubeconfig,
        variables={"ns": ns, "ansible_async_dir": tmp_path, "python_without_space": python},
        env={"ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections")},
    )
    assert played.code == 0, played.output
    shipped = ["Using module file" in task for task in played.output.split("\nTASK [")[1:6]]
    assert shipped == [False, True, True, False, True]
    forked, delegated, other_python, looped, waited = json.loads((tmp_path / "results.json").read_text())
    assert delegated == other_python
    assert forked == delegated
    assert "Context 'missing' is not in" in looped["results"][0]["msg"]
    assert looped["results"][1]["report"] == forked["report"] == waited["report"] | {"dry_run": True}
    assert forked["changed"]


PASSING_ON = """
- hosts: localhost
  gather_facts: false
  vars:
    a_number: 3
    a_template: "{{ ns }}"
    a_text: !unsafe "{{ ns }}"
    an_omission: "{{ omit }}"
    a_slip: "{{ not_set }}"
  tasks:
    - batchops.scheduling.pod_labels:
        labels: {kept: "{{ ns | default(omit) }}", dropped: "{{ not_set | default(omit) }}"}
        namespaces: "{{ a_template }}"
        workers: "{{ a_number | default(omit) }}"
        qps: "{{ not_set | default(omit) }}"
        burst: "{{ an_omission }}"
        retries: "{{ a_slip | default(omit) }}"
        label_selector: "{{ a_text }}"
        context: !unsafe "{{ a_number }}"
      failed_when: false
      register: result
    - ansible.builtin.debug: {msg: "{{ result.report.errors }}"}
    - batchops.scheduling.pod_labels: {labels: {a: b}, namespaces: "{{ not_set }}"}
"""


def test_an_option_that_passes_a_variable_on_is_templated_as_any_other(cluster, ns, tmp_path):
    (tmp_path / "play.yml").write_text(PASSING_ON)
    env = {"ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections"), "ANSIBLE_INJECT_INVOCATION": "true"}
    output = run_playbook(
        tmp_path / "play.yml", "-vvv", kubeconfig=cluster.kubeconfig, variables={"ns": ns}, env=env
    ).output
    for expected in (f'"{ns}"', '"workers": 3', '"label_selector": "{{ ns }}"', "Context '{{ a_number }}' is not in"):
        assert expected in output.partition("TASK [")[2]
    assert (f'"kept": "{ns}"' in output, '"dropped"' in output) == (True, False)
    assert "'not_set' is undefined" in output.rpartition("TASK [")[2]
