---
# meta/argument_specs.yml describes each variable. Those with no default are left out.
kueue_explain_kueue_namespace: "{{ kueue_import_kueue_namespace | default('kueue-system') }}"
