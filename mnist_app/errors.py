"""The one exception that is shown to people."""


class UserError(Exception):
    """A problem that the user can fix. Its message names the cause, in one line."""

    def _render_traceback_(self) -> list[str]:
        """A notebook shows these lines, in place of a page of our own frames."""
        return [str(self)]
