"""The one error that a user can fix."""


class InputError(ValueError):
    """Bad input. The message says where, what, and what to try."""


def require(condition: bool, message: str) -> None:
    """Raise an InputError with `message` unless `condition` holds."""
    if not condition:
        raise InputError(message)
