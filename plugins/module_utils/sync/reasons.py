"""Why an object of any kind is written or left alone."""

from __future__ import annotations

from ..kube.reasons import Code


class Syncing(Code):
    DRIFTED = "{fields}"
    OVERRULED = "{kept}"
    STATE_ABSENT = "The state is absent."
    ALREADY_GONE = "There is no {kind} to delete."
    TERMINATING = "The {kind} is already being deleted."
    AWAITS_DELETION = "The old {kind} is being deleted.", "Run again once it is gone."
    NOT_OURS = "Something else made this {kind}, so it is not ours to delete."
    PRUNE_OFF = "{why} Its {kind} stays, since prune is off."
    NAME_TAKEN = "A {kind} of this name {whose}.", "Delete it if it is not needed, or rename one of the two."
    SERVER_DOWN = "Not tried, since the API server keeps failing.", "Run again once it is back."
