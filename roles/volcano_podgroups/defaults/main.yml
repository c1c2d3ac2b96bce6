---
# meta/argument_specs.yml describes each variable. Those with no default are left out.
volcano_podgroups_scheduler_names: [volcano]
volcano_podgroups_inherit_owner_annotations: true
volcano_podgroups_state: present
volcano_podgroups_prune: true
volcano_podgroups_workers: 8
volcano_podgroups_qps: 300
volcano_podgroups_burst: 500
