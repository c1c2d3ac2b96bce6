---
# meta/argument_specs.yml describes each variable. Those with no default are left out.
kueue_import_future_work: false
kueue_import_move: false
kueue_import_add_labels: {}
kueue_import_dry_run: true
kueue_import_probe_writes: true
kueue_import_state: present
kueue_import_on_error: stop
kueue_import_over_quota: warn
kueue_import_accept_risks: []
kueue_import_single_pod_owners: []
kueue_import_hold_queues: true
kueue_import_webhook_exemption: false
kueue_import_kueue_namespace: kueue-system
kueue_import_wait_timeout: 120
kueue_import_workers: 8
kueue_import_qps: 300
kueue_import_burst: 500
