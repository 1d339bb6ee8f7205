"""Why a video has no score, and why a command cannot run."""

import difflib
import reprlib
from collections.abc import Collection, Iterable
from enum import StrEnum
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from pydantic import ValidationError


class Status(StrEnum):
    SCORED = "scored"
    NOT_APPLICABLE = "not_applicable"
    FAILED = "failed"
    MISSING = "missing"


def printable(text: str) -> str:
    r"""With \xNN for each byte of a file's name that is not UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


class Unscored(Exception):
    """One video gets no score. `reason` is a stable code; `message` says what to do.

    A `transient` cause may pass by itself, so the next run tries again.
    """

    status: ClassVar[Status]

    def __init__(self, reason: str, message: str, transient: bool = False) -> None:
        super().__init__(reason, message, transient)
        self.reason = reason
        self.message = printable(message)
        self.transient = transient

    def __str__(self) -> str:
        return self.message


class NotApplicable(Unscored):
    """The metric has no meaning here. Rankings count it as a failure, unless it holds for every model."""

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


class DeviceLost(CannotRun):
    """The GPU is unusable for the rest of this process, through no fault of the next video."""


def unknown(kind: str, name: str, known: Iterable[str]) -> SettingsError:
    """An error that names the nearest of the known names."""
    names = sorted(known)
    nearest = difflib.get_close_matches(name, names, n=1, cutoff=0)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else "There are none."
    choices = f" Choose from: {', '.join(names)}." if 1 < len(names) <= 12 else ""
    return SettingsError(f"Unknown {kind} {name!r}. {hint}{choices}")


def require_known(kind: str, names: Iterable[str] | None, known: Collection[str]) -> None:
    for name in set(names or ()).difference(known):
        raise unknown(kind, name, known)


def explain(error: "ValidationError") -> str:
    """pydantic's findings on one line."""
    findings = []
    for finding in error.errors():
        key = ".".join(map(str, finding["loc"]))
        given = "" if finding["type"] == "missing" or not key else f" (got {reprlib.repr(finding['input'])})"
        findings.append(f"{key}: {finding['msg']}{given}" if key else finding["msg"])
    return "; ".join(findings)
