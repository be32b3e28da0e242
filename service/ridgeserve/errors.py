"""What can go wrong. A message gives the cause, the place and the remedy; `status` is its HTTP status."""


class RidgeserveError(Exception):
    status = 500

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class UnreadableError(RidgeserveError):
    """A body or file that cannot be parsed."""

    status = 400


class UnauthorizedError(RidgeserveError):
    """No key was sent, or not a valid one."""

    status = 401


class ForbiddenError(RidgeserveError):
    status = 403


class NotFoundError(RidgeserveError):
    status = 404


class RequestTimeoutError(RidgeserveError):
    status = 408


class ConflictError(RidgeserveError):
    status = 409


class TooLargeError(RidgeserveError):
    status = 413


class UnusableError(RidgeserveError):
    """Data or settings that were understood but cannot be used."""

    status = 422


class TooBusyError(RidgeserveError):
    """Past a rate or queue limit. `retry_after` is in seconds."""

    status = 429
    retry_after = 1


class UnavailableError(RidgeserveError):
    """A fault of the service or its storage, not of the request."""

    status = 503


def error_for(status: int, code: str, message: str) -> RidgeserveError:
    """Rebuild an error that crossed a process or network boundary."""
    kinds = {kind.status: kind for kind in RidgeserveError.__subclasses__()}
    error = kinds.get(status, RidgeserveError)(code, message)
    error.status = status
    return error
