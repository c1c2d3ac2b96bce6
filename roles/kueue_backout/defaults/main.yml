---
# Its other settings are the variables of kueue_import.
kueue_backout_dry_run: true
