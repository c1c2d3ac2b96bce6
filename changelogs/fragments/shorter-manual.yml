---
minor_changes:
  - docs - the manual is a third shorter, and has a glossary and one page for versions and for upgrading Kueue. The exact
    rules, limits and report fields of each module are in ``ansible-doc``.
