---
collections:
  - name: https://git.example.com/platform/batchops-scheduling.git
    type: git
    version: main  # Better a tag or a commit, so that an upgrade is a pull request too.
