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
    """The API server answered with an error status. `api_error` makes one."""

    def __init__(self, action: str, status: int, detail: str, *, may_have_landed: bool = False) -> None:
        super().__init__(_reason_for(action, status, detail.rstrip(".")))
        self.status = status
        self.detail = detail
        # An earlier attempt got no verdict, so this error may be the echo of our own success.
        self.may_have_landed = may_have_landed


class RefusedError(ApiError):
    """RBAC, validation or a webhook has rejected the request, as opposed to trouble with the server."""


class ForbiddenError(RefusedError):
    """HTTP 403, from RBAC, a webhook or a quota."""


class NotFoundError(RefusedError):
    """HTTP 404: there is no such object, or its kind is not served."""


class ConflictError(RefusedError):
    """HTTP 409: the object exists already, or is no longer the version that the request names."""


class ExpiredError(RefusedError):
    """HTTP 410: the version that a list or a watch goes on from is too old."""


class InvalidError(RefusedError):
    """HTTP 422: the object is not valid, or a test in a JSON patch has failed."""


_REFUSALS = {403: ForbiddenError, 404: NotFoundError, 409: ConflictError, 410: ExpiredError, 422: InvalidError}
_PASSING = (HTTPStatus.UNAUTHORIZED, HTTPStatus.TOO_MANY_REQUESTS)


def api_error(action: str, status: int, detail: str, *, may_have_landed: bool = False) -> ApiError:
    """The error of the class that goes with this HTTP status."""
    is_trouble = status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in _PASSING
    sort = ApiError if is_trouble else _REFUSALS.get(status, RefusedError)
    return sort(action, status, detail, may_have_landed=may_have_landed)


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
