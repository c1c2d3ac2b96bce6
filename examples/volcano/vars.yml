---
# ansible-playbook batchops.scheduling.volcano_jobs -e @examples/volcano/vars.yml --check --diff
volcano_jobs_list:
  - namespace: ml
    label_selector: kind=sweep
    state: suspended
  - namespace: ml
    name: trainer
    state: restarted
    token: new-image-2026-03
