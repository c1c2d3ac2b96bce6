"""The errors that a user is meant to read."""

from __future__ import annotations

from http import HTTPStatus


class Failure(Exception):  # noqa: N818 - "raise Failure" reads as what it is
    """An expected failure. Its message names the cause and the remedy; no traceback is shown."""


class TransportError(Failure):
    """No reply arrived. If the request was a write, it may or may not have landed."""


class ApiError(Failure):
    """The API server answered with an error status."""

    def __init__(self, action: str, status: int, detail: str, *, may_have_landed: bool = False) -> None:
        super().__init__(f"Could not {action}: {detail.rstrip('.')} (HTTP {status}).{_remedy(status, detail)}")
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


def _remedy(status: int, detail: str) -> str:
    if status == HTTPStatus.UNAUTHORIZED:
        return " Log in again, or check the credentials of this context."
    if status == HTTPStatus.FORBIDDEN and " cannot " in detail:
        return " Grant this permission; examples/rbac has the roles."
    return ""
