---
bugfixes:
  - >-
    playbooks - on SIGTERM, ``ansible-playbook`` exits only after its modules have cleaned up. In a container they were
    killed with it, and queues stayed on hold.
minor_changes:
  - examples - the GitHub and GitLab pipelines release held queues after a cancelled rollout.
