---
# From the root of a clone:
#   ansible-galaxy collection build --output-path examples/execution-environment
#   ansible-builder build --file examples/execution-environment/execution-environment.yml --tag batchops-ee:1.2.0
version: 3
images:
  base_image:
    name: fedora:43
dependencies:
  python_interpreter:
    package_system: python3
    python_path: /usr/bin/python3
  ansible_core:
    package_pip: ansible-core>=2.18
  ansible_runner:
    package_pip: ansible-runner
  # The collection names its own Python requirements. Add here what your kubeconfigs' exec plugins need.
  galaxy:
    collections:
      - name: collections/batchops-scheduling-1.2.0.tar.gz
        type: file
additional_build_files:
  - src: batchops-scheduling-1.2.0.tar.gz
    dest: collections
