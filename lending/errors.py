"""Errors that are the user's to fix. Commands and pages show their message, never a traceback."""


class UserError(Exception):
    """The message names the cause and the remedy."""


class NotEnoughData(UserError):
    """The loaded data cannot support this task. `loanforest train` with no task named skips it and goes on."""


class NoModel(UserError):
    """No model answers for this task: none is trained, and the starter models are another lender's."""
