"""The errors that a user is meant to read."""

from __future__ import annotations

from http import HTTPStatus

from .reasons import Code, Reason


class Trouble(Code):
    """What can go wrong in any module."""

    ERROR = "{message}"
    BUG = "Unexpected {error}.", "This is a bug; run with -vvv and report it."
    INTERRUPTED = "The run was interrupted.", "Run it again to finish."
    NO_REPLY = "{problem}"
    NO_CREDENTIALS = "{explanation}"
    NO_LONGER_SAFE = "Could not {action}: it was no longer safe when its turn came.", "Run again."
    MISSING_NAMESPACE = "Namespace {name} does not exist.", "Correct its name, or take it off the list."
    INVALID_QUANTITY = "{text!r} is not a Kubernetes quantity.", "Write it like 2, 500m, 1.5Gi or 1e3."
    EXPRESSION_FAILED = "{expression} failed ({error}).", "Give a missing field a default, as in (field || '')."
    EXPRESSION_TOO_COSTLY = (
        "{expression} does too much work: the limit is {steps:,} steps on an object, and {per_value} more for each "
        "key and value in it.",
        "Test the fields that you need, without building copies of them.",
    )
    UNAUTHORIZED = "Could not {action}: {detail} (HTTP 401).", "Log in again, or check the credentials of this context."
    FORBIDDEN = "Could not {action}: {detail} (HTTP 403).", "Grant this permission; examples/rbac has the roles."
    API_ERROR = "Could not {action}: {detail} (HTTP {status})."


class Failure(Exception):  # noqa: N818 - "raise Failure" reads as what it is
    """An expected failure, which is shown with no traceback.

    One that is about an object in a report has a reason. One that is about the run, such as a bad option, may have
    just a message, which names the cause and the remedy.
    """

    def __init__(self, reason: Reason | str) -> None:
        super().__init__(str(reason))
        self.reason = reason if isinstance(reason, Reason) else Trouble.ERROR(message=reason)


class TransportError(Failure):
    """No reply arrived. If the request was a write, it may or may not have landed."""

    def __init__(self, problem: str) -> None:
        super().__init__(Trouble.NO_REPLY(problem=problem))


class ApiError(Failure):
    """The API server answered with an error status."""

    def __init__(self, action: str, status: int, detail: str, *, may_have_landed: bool = False) -> None:
        super().__init__(_reason_for(action, status, detail.rstrip(".")))
        self.status = status
        self.detail = detail
        # An earlier attempt got no verdict, so this error may be the echo of our own success.
        self.may_have_landed = may_have_landed

    @property
    def not_found(self) -> bool:
        return self.status == HTTPStatus.NOT_FOUND

    @property
    def conflict(self) -> bool:
        return self.status == HTTPStatus.CONFLICT

    @property
    def forbidden(self) -> bool:
        return self.status == HTTPStatus.FORBIDDEN

    @property
    def refused(self) -> bool:
        """Whether RBAC, validation or a webhook rejected this request, as opposed to trouble with the server."""
        troubles = (HTTPStatus.UNAUTHORIZED, HTTPStatus.TOO_MANY_REQUESTS)
        return self.status < HTTPStatus.INTERNAL_SERVER_ERROR and self.status not in troubles

    @property
    def expired(self) -> bool:
        return self.status == HTTPStatus.GONE

    @property
    def invalid(self) -> bool:
        return self.status == HTTPStatus.UNPROCESSABLE_ENTITY


def may_have_landed(error: Failure) -> bool:
    """Whether a write that raised this error could have taken effect all the same."""
    return isinstance(error, TransportError) or (isinstance(error, ApiError) and error.may_have_landed)


def _reason_for(action: str, status: int, detail: str) -> Reason:
    if status == HTTPStatus.UNAUTHORIZED:
        return Trouble.UNAUTHORIZED(action=action, detail=detail)
    # Webhooks and quotas answer 403 too. Only RBAC says that the user "cannot" do it.
    if status == HTTPStatus.FORBIDDEN and " cannot " in detail:
        return Trouble.FORBIDDEN(action=action, detail=detail)
    return Trouble.API_ERROR(action=action, detail=detail, status=status)
