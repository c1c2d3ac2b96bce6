---
# meta/argument_specs.yml describes each variable. Those with no default are left out.
kueue_routing_state: present
