"""Errors that a user can mend."""


class UserError(Exception):
    """A mistake in the input or the order of steps; the message names the cause and the fix."""


class BusyError(UserError):
    """Another command is working on the same study."""
