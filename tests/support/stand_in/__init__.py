"""A program that stops work when Kueue's manager would, for tests that have no real one.

It knows pods, pod groups and batch Jobs, and one flavor for each resource. Where it differs from Kueue, it must be
the harsher of the two.

It has no admission checks, fair sharing or borrowing limits. Whatever a test relies on belongs in
tests/integration/beside_kueue/test_manager.py, which it and Kueue must both pass.
"""
