---
title: batchops.scheduling
changes_file: changelog.yaml
changes_format: combined
notesdir: fragments
keep_fragments: false
changelog_nice_yaml: true
output:
  - file: CHANGELOG.md
    format: md
sections:
  - [major_changes, Major Changes]
  - [minor_changes, Minor Changes]
  - [breaking_changes, Breaking Changes]
  - [deprecated_features, Deprecated Features]
  - [security_fixes, Security Fixes]
  - [bugfixes, Bugfixes]
  - [known_issues, Known Issues]
