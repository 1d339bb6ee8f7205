"""What a reader must know beside a board, worded once for the CLI and the app."""

from collections.abc import Sequence

from worldatlas_assets.results.rankings.grid import Scope
from worldatlas_assets.results.rankings.head_to_head import Matchup
from worldatlas_assets.results.rankings.revisions import EXPERIMENTAL, RevisionSummary
from worldatlas_assets.results.rankings.standings import Standing

NOT_CLEAR = "≈ marks a model that is not clearly ahead of the next one on the cases that both scored."
UNLIKE_FORMATS = (
    "Some of these scores are in pixels per frame, and the videos differ in resolution or frame rate"
)


def not_official(revision: RevisionSummary) -> str:
    return f"Not official. {revision.unofficial_because or ''}".strip()


def caveats(board: Sequence[Standing], scope: Scope) -> list[str]:
    first = board[0]
    notes = []
    if first.suite == EXPERIMENTAL:
        notes.append("The experimental suite is not a headline result.")
    if any(row.stale for row in board):
        notes.append("Stale scores are outdated or not computed yet, and leave a gap until a run fills it.")
    if first.left_out:
        notes.append(f"Left out for every model, because none has a score: {first.left_out}.")
    if first.unlike_formats:
        formats = sorted({row.video_format for row in board if row.video_format})
        notes.append(
            f"{UNLIKE_FORMATS} ({'; '.join(formats)})." if len(formats) > 1 else f"{UNLIKE_FORMATS}."
        )
    if any(row.rank and (row.failed or row.missing) for row in board):
        notes.append(
            "Only cases that every model scored count here, which flatters a model that lacks its hard ones."
            if scope.common
            else "Ranks count failed and missing cases as earning nothing, so a higher mean can rank lower."
        )
    return notes


def rank_label(row: Standing) -> str:
    """The rank, with ≈ where the model is not clear of the next one."""
    return "–" if row.rank is None else f"{row.rank}{' ≈' if row.clear_of_next is False else ''}"


def verdict(row: Matchup) -> str:
    if row.difference is None:
        return "no scores to compare"
    if not row.distinguishable:
        return "cannot be told apart"
    return f"{row.model if row.difference > 0 else row.opponent} is ahead"


def heading(suite: str, scope: Scope, revision: str, official: bool) -> str:
    parts = [suite, scope.style, scope.motion_category, "common cases" if scope.common else None, revision]
    return " · ".join(part for part in parts if part) + ("" if official else " (not official)")
