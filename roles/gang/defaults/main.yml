---
# meta/argument_specs.yml describes each variable. Those with no default are left out.
gang_scheduler: volcano
gang_relink: false
gang_pdb: true
gang_state: present
gang_prune: true
gang_workers: 8
gang_qps: 300
gang_burst: 500
