"""The twin test: two like namespaces go through the same day, and only one of them is imported into Kueue.

The other, the control, shows what each step does without us. docs/development.md has the rules.
"""
