"""Why a video has no score, and why a command cannot run."""

from enum import StrEnum
from typing import ClassVar


class Status(StrEnum):
    SCORED = "scored"
    NOT_APPLICABLE = "not_applicable"
    FAILED = "failed"
    MISSING = "missing"


class Unscored(Exception):
    """One video gets no score. `reason` is a stable code; `message` says what to do.

    A `transient` cause may pass by itself, so the next run tries again.
    """

    status: ClassVar[Status]

    def __init__(self, reason: str, message: str, transient: bool = False) -> None:
        super().__init__(reason, message, transient)
        self.reason = reason
        self.message = message
        self.transient = transient

    def __str__(self) -> str:
        return self.message


class NotApplicable(Unscored):
    """The metric has no meaning here. Counted, but not against coverage."""

    status = Status.NOT_APPLICABLE


class Failed(Unscored):
    """The metric applies and could not be computed."""

    status = Status.FAILED


class Missing(Unscored):
    """The manifest has the case and the model has no video."""

    status = Status.MISSING


class CannotRun(Exception):
    """A prerequisite of the whole command is absent or broken; the message gives the fix."""

    exit_code = 1


class SettingsError(CannotRun):
    """Wrong usage, settings or manifest."""

    exit_code = 2
