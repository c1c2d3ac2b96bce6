---
# ansible-playbook import.yml -e @examples/import/vars.yml
kueue_import_namespace_selector: batch=true
kueue_import_mapping_file: examples/import/mapping.yml
