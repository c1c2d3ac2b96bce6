---
# ansible-rulebook --rulebook batchops.scheduling.volcano_jobs
# It watches the current kubeconfig context and only prints. Put run_playbook or run_job_template in place of debug.
- name: Explain what happens to Volcano Jobs
  hosts: all
  sources:
    - name: volcano
      batchops.scheduling.volcano_jobs:
        events: [PodFailed, PodEvicted, TaskCompleted, TaskFailed, Unknown, CommandIssued]
  # An event fires only the first rule that it matches.
  rules:
    - name: A job is about to fail for good
      condition: event.settles_in == "Failed" and event.phase not in ["Restarting", "Failed"]
      action:
        debug:
          msg: "{{ event.namespace }}/{{ event.job }} fails for good after {{ event.event }} ({{ event.action }})"

    - name: A policy acts
      condition: event.decided_by in ["task_policy", "job_policy"]
      action:
        debug:
          msg: >-
            {{ event.namespace }}/{{ event.job }}: {{ event.event }} of {{ event.pod or 'its PodGroup' }}
            {{- ' with exit code %d' % event.exit_code if event.exit_code else '' }} leads to {{ event.action }}
            by {{ event.policy.path }}

    - name: Someone has sent a Command
      condition: event.event == "CommandIssued"
      action:
        debug:
          msg: "{{ event.namespace }}/{{ event.job }}: the Command {{ event.action }} makes it {{ event.next_phase }}"
