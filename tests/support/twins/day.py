"""A day for Kubernetes' own kinds. Every day has every step; the seed picks their order and whom they befall."""

import random

from tests.support.twins import migration, steps
from tests.support.twins.owners import CronJob, Deployment, Job, PlainPods, PodGroup, StatefulSet
from tests.support.twins.pair import Pair
from tests.support.twins.site import NODES


class Day:
    """The seed's remainders set the kind of day, so that the first few seeds have every kind among them."""

    def __init__(self, site, seed, *, has_topology):
        future_work, on_topology = seed % 5 != 2, has_topology and seed % 3 == 1
        self._stalls, self._imports_again = future_work and seed % 2 == 1, seed % 7 in (2, 4)
        self._random = random.Random(seed)
        self._web, self._db, self._nightly = Deployment("web"), StatefulSet("db"), CronJob("nightly")
        self._rolling = [self._web, self._db]
        owners = [*self._rolling, self._nightly, Job("train"), PlainPods("solo"), PodGroup("ring")]
        self._pair = Pair(site, owners, on_topology=on_topology, future_work=future_work)

    def live(self):
        with self._pair as pair:
            steps.start(pair)
            # So that there is a revision from before the import to roll back to.
            steps.new_image(pair, self._rolling)
            migration.run_import(pair)
            for step in self._working_hours():
                step()
            self._evening()

    def _working_hours(self):
        pair, rolling, in_git = self._pair, self._rolling, [*self._rolling, self._nightly]
        hours = [
            lambda: steps.scale(pair, self._some(rolling), +1),
            lambda: steps.scale(pair, self._some(rolling), -1),
            lambda: steps.new_image(pair, self._some(in_git)),
            lambda: steps.restart(pair, self._some(rolling)),
            lambda: steps.roll_back(pair, self._some(rolling)),
            lambda: steps.apply_from_git(pair, self._committed(self._some(in_git))),
            lambda: steps.replace_from_git(pair, self._committed(self._some(in_git))),
            lambda: steps.lose_a_pod(pair, self._some(pair.owners)),
            lambda: steps.drain(pair, self._random.choice(NODES)),
            lambda: steps.evict_and_return(pair, self._some(pair.owners)),
            lambda: steps.new_jobs(pair),
            lambda: migration.run_import(pair, "a second import"),
        ]
        self._random.shuffle(hours)
        return hours

    def _evening(self):
        pair = self._pair
        if self._stalls:
            steps.undo_in_a_stalled_rollout(pair, [self._web])
        else:
            migration.undo(pair)
        steps.roll_back(pair, self._rolling)
        migration.assert_unmarked(pair, new_pods_of=self._rolling)
        if self._imports_again:
            migration.import_elsewhere(pair)
            steps.evict_and_return(pair, pair.of(Job))
            steps.edit_pod_sets(pair, pair.of(Job)[:1])

    def _some(self, owners):
        return [owner for owner in owners if self._random.random() < 0.6] or [self._random.choice(owners)]

    def _committed(self, owners):
        """Half of them have a new image in Git."""
        for owner in owners:
            if self._random.random() < 0.5:
                steps.commit_new_image(owner)
        return owners
