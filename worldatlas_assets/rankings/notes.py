"""What a reader must know beside a board, worded once for the CLI, the app and the report."""

from collections.abc import Iterable, Iterator, Sequence

from worldatlas_assets.figures import listed, number, percent, plural
from worldatlas_assets.rankings.boards import Board
from worldatlas_assets.rankings.causes import remedy as remedy
from worldatlas_assets.rankings.grid import Grid, GridMetric, Scope
from worldatlas_assets.rankings.head_to_head import Matchup
from worldatlas_assets.rankings.revisions import EXPERIMENTAL, RevisionSummary
from worldatlas_assets.rankings.standings import Standing

NOT_CLEAR = "≈ marks a rank that the data does not settle: on other cases the model could hold another."
ONE_PAIR = "This weighs one pair. A leaderboard weighs all its pairs at once, so it asks for more evidence."
UNLIKE_FORMATS = (
    "Some of these scores are in pixels per frame, and the videos differ in resolution or frame rate"
)
BESIDE_OVERALL = "That goes only for the boards outside overall, which are not upstream's."
FAIR = "fair"
MOVES_MORE = (
    "On the fair metrics, a model scores higher if it moves more, rightly or wrongly. "
    "To judge the motion itself, score the metric trajan, or have people vote on the videos."
)
FRACTIONS = {1: "all", 2: "half", 3: "a third", 4: "a quarter", 5: "a fifth", 6: "a sixth", 8: "an eighth"}
FRACTIONS |= {10: "a tenth"}


def moves_more(metrics: Iterable[GridMetric]) -> str:
    """The first thing to say of a board that rests on these. Empty unless a fair one is among them."""
    return MOVES_MORE * any(metric.dimension == FAIR for metric in metrics)


def named(model: str, read_as: str | None) -> str:
    return f"{model} ({read_as})" if read_as else model


def not_official(revision: RevisionSummary) -> str:
    """Under an official revision, only the boards that stand beside overall need this."""
    return f"Not official. {revision.unofficial_because or BESIDE_OVERALL}"


def sample_label(cases: int) -> str:
    return f"sample of {plural(cases, 'case')}"


def unlike_formats(grid: Grid | None = None, formats: Sequence[str] = ()) -> str:
    has_fair = grid and any(metric.dimension == FAIR for metric in grid.metrics)
    return f"{UNLIKE_FORMATS}{f' ({listed(formats)})' if len(formats) > 1 else ''}. " + (
        f"The {FAIR} board does not depend on either."
        if has_fair
        else f'For a board that depends on neither, put boards = ["{FAIR}"] at the top of worldatlas.toml.'
    )


def caveats(board: Sequence[Standing], scope: Scope, grid: Grid | None = None) -> list[str]:
    first, entrants = board[0], [row for row in board if not row.reference]
    notes = []
    if first.suite == EXPERIMENTAL:
        notes.append("The experimental suite is not a headline result.")
    if first.sample:
        notes.append(
            f"This is a {sample_label(first.sample)}. The intervals show how far the whole suite may differ."
        )
    if any(row.stale for row in board):
        notes.append("Stale scores are outdated or not computed yet, and stay out until a run makes them.")
    if first.left_out:
        notes.append(f"Left out for every model, for lack of scores: {first.left_out}.")
    if first.unlike_formats:
        notes.append(unlike_formats(grid, sorted({row.video_format for row in entrants if row.video_format})))
    if grid and (
        changed := [m.name for m in grid.metrics if m.recalibrated and first.metric in (m.name, m.dimension)]
    ):
        notes.append(
            f"Not the stock calibration, so not comparable with other workspaces: {listed(changed)}."
        )
    if scope.common:
        notes += _about_common_cases(entrants)
    if any(row.rank and number(row.rank_score) != number(row.mean) for row in board):
        notes.append(
            ("Means are over the cases that every model scored. " if scope.common else "")
            + "Ranks count a video without a score as earning nothing, so a higher mean can rank lower."
        )
    if any((row.seeds_owed or 0) > 1 for row in entrants):
        notes.append("The seeds of a case are averaged first, so the intervals count cases, not videos.")
    if flagged := [f"{row.model} ({row.flags})" for row in board if row.flags]:
        notes.append(f"Cases with flags, which change no score but deserve a look: {listed(flagged)}.")
    if own := [row.model for row in board if '"text"' in (row.read_as or "")]:
        notes.append(f"Measured on scenes and masks of their own, not on the input's: {listed(own)}.")
    if len(entrants) < len(board):
        notes.append("A reference row (ref) is shown for comparison. It takes no rank and changes none.")
    return notes


def _about_common_cases(rows: Sequence[Standing]) -> Iterator[str]:
    if apart := [row.model for row in rows if row.rank and row.mean is None]:
        yield f"No mean, for lack of any case that the other models share: {listed(apart)}."
    sharing = [row for row in rows if row.mean is not None]
    if (
        sharing
        and (least := min(sharing, key=lambda row: row.coverage or 0)).cases_used
        < least.cases - least.cases_excused
    ):
        share = f"{least.cases_used:,} of {plural(least.cases, 'case')}"
        yield f"The means rest on {share}. {least.model} has the fewest."


def uncertain(row: Standing) -> bool:
    return row.rank_best != row.rank_worst


def rank_label(row: Standing) -> str:
    if row.rank is None:
        return "ref" if row.reference else "–"
    return f"{row.rank}{' ≈' * uncertain(row)}"


def rank_range(row: Standing) -> str:
    return f"{row.rank_best}–{row.rank_worst}" if uncertain(row) else str(row.rank or "–")


def counts(row: Standing) -> str:
    """In cases, such as "n = 97, 3 missing"."""
    unscored = {
        "missing": row.cases_missing,
        "failed": row.cases_failed,
        "N/A": row.cases_not_applicable,
        "N/A for all": row.cases_excused,
    }
    parts = [f"n = {row.cases_used:,}", *(f"{count:,} {name}" for name, count in unscored.items() if count)]
    return "stale" if row.stale else ", ".join(parts)


def seeds(row: Standing) -> str | None:
    """Such as "3 of 5 seeds, spread 0.021". None where a case has one video."""
    if row.seeds is None or row.seeds_owed is None or max(row.seeds, row.seeds_owed) <= 1:
        return None
    had, owed = (f"{round(count, 2):g}" for count in (row.seeds, row.seeds_owed))
    spread = "" if row.seed_spread is None else f", spread {number(row.seed_spread)}"
    return f"{had} of {owed} seeds{spread}" if row.seeds < row.seeds_owed else f"{had} seeds{spread}"


def raw(row: Standing) -> str | None:
    return None if row.raw_mean is None else f"{row.raw_mean:.4g} {row.unit or ''}".strip()


def direction(metric: GridMetric) -> str:
    values = f"raw values ({metric.unit})" if metric.unit else "raw values"
    return f"{'Lower' if metric.lower_is_better else 'Higher'} {values} earn higher scores, up to 1."


def weights(grid: Grid, board: Board) -> str | None:
    """Such as "A is half of Overall; B and C are each a quarter." None for a single metric."""
    if board.level == "metric":
        return None
    by_share: dict[str, list[str]] = {}
    for member in sorted(board.counted, key=lambda member: -board.weights[member]):
        share = board.weights[member]
        by_share.setdefault(FRACTIONS.get(round(1 / share), percent(share)), []).append(
            grid.metrics[member].title
        )
    clauses: list[str] = []
    for share, titles in by_share.items():
        whole = "" if clauses else f" of {board.title}"
        clauses.append(f"{listed(titles, 8)} {f'are each {share}' if titles[1:] else f'is {share}'}{whole}")
    return "; ".join(clauses) + "."


def lacking(row: Matchup) -> str | None:
    """A comparison passes over the cases that a model lacks, which may be its worst."""
    sides = (row.model, row.lacking), (row.opponent, row.opponent_lacking)
    parts = [f"{model} lacks scores on {plural(count, 'case')}" for model, count in sides if count]
    return f"{listed(parts)} that the other has. They cost rank, but do not count here." if parts else None


def verdict(row: Matchup) -> str:
    if row.difference is None:
        return "no scores to compare"
    if not row.distinguishable:
        return "cannot be told apart"
    return f"{row.model if row.difference > 0 else row.opponent} is ahead"


def heading(suite: str, scope: Scope, revision: str, official: bool, sample: int | None = None) -> str:
    chosen = [sample_label(sample) if sample else None, "common cases" if scope.common else None]
    parts = [suite, scope.style, scope.motion_category, *chosen, revision]
    return " · ".join(part for part in parts if part) + ("" if official else " (not official)")
