---  # noqa: galaxy[no-repository]
namespace: batchops
name: scheduling
version: 1.2.0
readme: README.md
authors:
  - batchops.scheduling maintainers
description: Bring batch work under Kueue queueing and gang scheduling, on one cluster or fifty, without stopping it.
license:
  - Apache-2.0
tags: [infrastructure, kubernetes, kueue, volcano, batch, scheduling]
dependencies: {}
build_ignore:
  - .*
  - "*.tar.gz"
  - "*/__pycache__"
  - Makefile
  - benchmarks
  - changelogs/fragments
  - collections
  - constraints.txt
  - context  # ansible-builder's
  - import.yml
  - playbooks/collections
  - pyproject.toml
  - reports
  - requirements-demo.txt
  - requirements-dev.txt
  - sandbox
  - tests
