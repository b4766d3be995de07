"""The one exception that is shown to people."""


class UserError(Exception):
    """A problem that the user can fix. Its message names the cause, in one line."""
