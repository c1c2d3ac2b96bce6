#!/usr/bin/python
"""The volcano_job module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: volcano_job
short_description: Suspend, resume, restart or end Volcano Jobs
version_added: 1.0.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - B(Suspending a job deletes its pods.) So does restarting, terminating or completing it. Work since the last
    checkpoint is lost. Check mode shows how many pods that is.
  - Volcano does the work, on a Command. A job that is in the state already, or has an equal Command pending, gets none.
  - A resume spends one of the job's retries, as a restart does, and the one that reaches C(spec.maxRetry) fails the job
    for good. That one is refused unless O(force) is set.
  - A state that cannot be reached from the job's phase is an error. A job that has ended, and that only a selector
    matches, is skipped.
extends_documentation_fragment:
  - batchops.scheduling.cluster
  - batchops.scheduling.cluster.writer
seealso:
  - module: batchops.scheduling.volcano_job_info
options:
  namespace:
    description: The namespace of the jobs. Required here or in each item of O(jobs).
    type: str
  name: &name
    description: The name of one job.
    type: str
  label_selector: &label_selector
    description: Which jobs, as for kubectl. It cannot be empty.
    type: str
  state:
    description: The state to bring the jobs to. Required here or in each item of O(jobs).
    type: str
    choices:
      suspended: Phase Aborted, by C(AbortJob).
      running: Phase Running, by C(ResumeJob). A job that is found Pending is not suspended, and is left as it is.
      restarted: Phase Running with new pods, by C(RestartJob), at most once for each O(token).
      terminated: Phase Terminated, by C(TerminateJob). This is final.
      completed: Phase Completed, by C(CompleteJob). This is final.
  token: &token
    description:
      - Names one restart, such as a pipeline's number. Required for V(restarted).
      - Its hash is kept in an annotation of the job, so the same token does restart a job that is submitted later.
    type: str
  force:
    description: Send a resume or restart even if it uses up C(spec.maxRetry), which leaves the job Failed.
    type: bool
    default: false
  wait:
    description:
      - Whether to wait for the job's phase. A Command of ours that is still pending at the end is withdrawn.
      - With V(false), the Command stays until Volcano takes it, however late that is. A job that is Restarting is still
        waited for, since it would lose the Command.
    type: bool
    default: true
  accept_pending:
    description: Whether a resumed or restarted job has arrived once it is Pending, waiting for the scheduler.
    type: bool
    default: false
  wait_timeout:
    description: Seconds to wait, for all jobs together.
    type: float
    default: 300
  on_error:
    description: What a job that is missing or refused in the plan means. A later failure always fails the task.
    type: str
    choices:
      stop: No job gets a Command, and the task fails.
      skip: That job is skipped, and the others go on.
    default: stop
  jobs:
    description:
      - Several selections in one call, in place of O(name) and O(label_selector). They are handled together, not in
        order, so those that match the same job must agree.
      - What an item leaves out is taken from the module's option of the same name.
    type: list
    elements: dict
    aliases: [list]
    suboptions:
      namespace:
        description: The namespace of the jobs.
        type: str
      name: *name
      label_selector: *label_selector
      state:
        description: O(state) for this item.
        type: str
        choices: [suspended, running, restarted, terminated, completed]
      token: *token
      force:
        description: O(force) for this item.
        type: bool
      wait:
        description: O(wait) for this item.
        type: bool
      accept_pending:
        description: O(accept_pending) for this item.
        type: bool
notes:
  - A contrary Command that is pending is an error, since Volcano keeps no order among Commands.
  - Suspending a job that could not be resumed is allowed, with a warning.
  - If a C(RestartJob) is pending already, a new token is spent on that one. If another token's restart has yet to show
    and would take the last retry, the new one waits for it, for up to 60 s.
  - On a timeout, an interrupt or the job's deletion, the task fails. Our Command is withdrawn if it is still pending,
    and its token is free again.
  - No Command is sent twice. If one vanishes and the phase stays, the task fails at the timeout. If the reply to one is
    lost, the task fails unless the Command or its effect shows within 30 s.
  - After a kill, the Command stays until Volcano takes it. A later run that times out on it withdraws it.
  - >-
    If a job fails while its Command or token is outstanding, its C(code) in the report says what became of those:
    C(command_withdrawn), C(command_taken), C(command_not_ours), C(command_left) or C(token_not_released).
  - A plan gets and lists Volcano Jobs, and lists Commands. A real run also creates, gets and deletes Commands, and for
    tokens patches jobs.
"""

EXAMPLES = r"""
- name: Suspend the sweeps, which deletes their pods
  batchops.scheduling.volcano_job:
    namespace: ml
    label_selector: kind=sweep
    state: suspended

- name: Restart one job once for this pipeline, and resume another
  batchops.scheduling.volcano_job:
    namespace: ml
    jobs:
      - name: trainer
        state: restarted
        token: pipeline-4711
      - name: evaluator
        state: running
"""

RETURN = r"""
summary:
  description: How many jobs were C(checked), and of those C(changed), C(unchanged), C(skipped) and C(failed).
  returned: unless the options are invalid
  type: dict
report:
  description:
    - The whole report, with C(errors) and an entry in C(objects) for each job.
    - The entry of a job that exists has its C(state), C(phase_before), last seen C(phase) and C(retries_left). If the
      job is changed, it has the Command's C(action) and the C(expected_phase).
  returned: unless the options are invalid
  type: dict
text:
  description: The report as a few lines for a person.
  returned: unless the options are invalid
  type: list
  elements: str
"""

from ..module_utils.task.module import ClusterModule
from ..module_utils.volcano.plan.desired import STATES
from ..module_utils.volcano.volcano_job import OUTCOMES, sync_states


def main() -> None:
    item = {
        "namespace": {"type": "str"},
        "name": {"type": "str"},
        "label_selector": {"type": "str"},
        "state": {"type": "str", "choices": list(STATES)},
        "token": {"type": "str", "no_log": False},
        "force": {"type": "bool"},
        "wait": {"type": "bool"},
        "accept_pending": {"type": "bool"},
    }
    ClusterModule(
        {
            **item,
            "force": {"type": "bool", "default": False},
            "wait": {"type": "bool", "default": True},
            "accept_pending": {"type": "bool", "default": False},
            "wait_timeout": {"type": "float", "default": 300},
            "on_error": {"type": "str", "choices": ["stop", "skip"], "default": "stop"},
            "jobs": {"type": "list", "elements": "dict", "options": item, "aliases": ["list"]},
        },
        mutually_exclusive=[("name", "label_selector", "jobs")],
    ).execute(sync_states, OUTCOMES)


if __name__ == "__main__":
    main()
