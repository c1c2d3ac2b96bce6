---
minor_changes:
  - playbooks - an invalid role variable is found before any role runs on that host.
  - playbooks - the inventory is checked in one task for the whole fleet, and a role that no host asks for costs nothing.
