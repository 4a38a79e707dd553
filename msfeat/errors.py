"""The one error that a user can fix."""


class InputError(ValueError):
    """Bad input. The message says where, what, and what to try."""
