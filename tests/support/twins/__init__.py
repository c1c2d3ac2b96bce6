"""The twin test: two like namespaces go through the same day, and only one of them is imported into Kueue.

The other, the control, shows what each step does without us.

Both take the same seeded steps beside Kubernetes' own controllers and scheduler: scaling, new images, rollbacks, lost
pods, drains, evictions, and an undo. After each step both must have the same ready pods. Only the stops listed in
`kueue/api/by_design.py` are excused. Another pair starts with no queues, rolls out with routing, and turns its work
over three times.
"""
