---
# Elastic jobs on scheduler-plugins: a drain may take one pod of each at a time.
gang_namespace_selector: batch=true
gang_label_selector: elastic=true
gang_kinds: [PyTorchJob, Job]
gang_scheduler: scheduler-plugins
gang_schedule_timeout_seconds: 300
gang_max_unavailable: 1
