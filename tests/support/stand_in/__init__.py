"""A program that stops work when Kueue's manager would, for tests that have no real one.

It knows pods, pod groups and batch Jobs, and one flavor for each resource. Where it differs from Kueue, it must be
the harsher of the two.
"""
