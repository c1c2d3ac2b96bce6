---
# ansible-playbook playbooks/gang.yml -e @examples/gang/vars.yml --check --diff
gang_namespaces: [vision]
volcano_podgroups_namespaces: [speech]
