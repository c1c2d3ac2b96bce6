---
# meta/argument_specs.yml describes each variable. Those with no default are left out.
kueue_queues_prune: false
kueue_queues_accept_risks: []
kueue_queues_workers: 8
kueue_queues_qps: 300
kueue_queues_burst: 500
