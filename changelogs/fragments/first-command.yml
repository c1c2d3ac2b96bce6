---
bugfixes:
  - "``make demo`` and ``make test`` work in a folder whose name has a space, and the demo installs only what it runs."
  - kueue_import - a mapping file in UTF-32 needs no byte order mark.
