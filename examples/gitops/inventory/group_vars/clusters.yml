---
batchops_report_dir: reports
batchops_serial: [1, "25%", "100%"]

kueue_import_dry_run: false
kueue_import_namespace_selector: batch=true
kueue_import_mapping_file: "{{ inventory_dir }}/../mapping.yml"
# Newer work has to go through its queue. Without this, every merge would admit it whatever the quota.
kueue_import_created_before: "2026-03-01T00:00:00Z"

# This ends each run with a survey: a plan forecasts the coverage, and the nightly run fails when work leaks out.
# Neither needs a figure above 0. A higher one also fails a pull request that would leave less under quota.
kueue_survey_min_coverage: {nvidia.com/gpu: 0}
