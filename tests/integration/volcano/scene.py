"""Volcano's objects in one namespace, with the test in the part of the controller."""

from sandbox.processes import wait_for
from tests.unit.volcano import builders as build

JOB, POD_GROUP = "Job.batch.volcano.sh", "PodGroup.scheduling.volcano.sh"


class Scene:
    def __init__(self, api, ns):
        self.api, self.ns = api, ns

    def job(self, *policies, **options):
        return self.api.create(build.job(*policies, ns=self.ns, **options))

    def pods(self, job, count=2, **options):
        return [self.api.create(build.pod(job, index, **options)) for index in range(count)]

    def set_phase(self, job, phase, **status):
        return self.api.patch(job, {"status": {"state": {"phase": phase}, **status}}, "status")

    def set_pod(self, pod, phase, *exit_codes, **counts):
        return self.api.patch(pod, {"status": build.pod_status(phase, *exit_codes, **counts)}, "status")

    def commands(self):
        return self.api.items("Command", self.ns)

    def sent(self):
        return sorted((command["target"]["name"], command["action"]) for command in self.commands())

    def await_command(self):
        [command] = wait_for(self.commands, "a Command")
        return command

    def consume(self):
        command = self.await_command()
        self.api.delete(command)
        return command["action"]
