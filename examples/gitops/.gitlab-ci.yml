---
variables:
  # GitLab's checkout is world-writable, and Ansible would not look for its configuration there.
  ANSIBLE_CONFIG: $CI_PROJECT_DIR/ansible.cfg

default:
  image: python:3.12
  before_script:
    - pip install --requirement requirements.txt
    - ansible-galaxy collection install --requirements-file requirements.yml
  artifacts:
    when: always
    paths: [reports]

plan:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  script:
    - export KUBECONFIG="$PLAN_KUBECONFIG"
    - ansible-playbook batchops.scheduling.rollout --check --diff -e kueue_import_probe_writes=false
  after_script:
    - |
      if [ -n "$COMMENT_TOKEN" ] && [ -f reports/summary.md ]; then
        curl --fail --silent --show-error --output /dev/null --header "PRIVATE-TOKEN: $COMMENT_TOKEN" \
          --data-urlencode body@reports/summary.md \
          "$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      fi

apply:
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  environment: clusters
  # One rollout at a time, and never one cancelled for a newer.
  resource_group: clusters
  interruptible: false
  script:
    - export KUBECONFIG="$APPLY_KUBECONFIG"
    - exec ansible-playbook batchops.scheduling.rollout
  # A cancelled job may be killed with a queue on hold.
  after_script:
    - |
      if [ "$CI_JOB_STATUS" = canceled ]; then
        export KUBECONFIG="$APPLY_KUBECONFIG"
        ansible-playbook batchops.scheduling.import -e kueue_import_state=recovered -e batchops_report_dir=reports/recovery
      fi

# Add a nightly schedule under Build, Pipeline schedules.
drift:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - export KUBECONFIG="$PLAN_KUBECONFIG"
    - ansible-playbook batchops.scheduling.rollout --check -e kueue_import_probe_writes=false -e batchops_fail_on_drift=true
