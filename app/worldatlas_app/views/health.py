"""What is unscored, stale or flagged, how ranks moved, and what the protocol is."""

from worldatlas_app import results
from worldatlas_app.controls import ANY, Controls
from worldatlas_app.page import download, link, put
from worldatlas_app.views.rank_changes import show_rank_changes
from worldatlas_assets.figures import coverage, listed
from worldatlas_assets.presentation import about, clips, markup
from worldatlas_assets.presentation.records import Row
from worldatlas_assets.rankings import Grid, Scope, Standing, notes
from worldatlas_assets.rankings.coverage import RowState

ROWS_AT_ONCE = 50
STATES = {
    "Scored": [RowState.SCORED],
    "Not applicable": [RowState.EXCUSED, RowState.NOT_APPLICABLE],
    "Failed": [RowState.FAILED],
    "Missing": [RowState.MISSING],
    "Stale": [RowState.STALE],
}
CHOSEN = "revision = ? AND suite = ? AND model = coalesce(?, model)"
STALE = f"""SELECT why, count(*) AS count, list(DISTINCT metric ORDER BY metric) AS metrics,
        list(DISTINCT model ORDER BY model) AS models
    FROM cells WHERE {CHOSEN} AND stale GROUP BY why ORDER BY count DESC, why"""
FLAGGED = f"""SELECT model, sample_id, seed, list(DISTINCT flag ORDER BY flag) AS flags
    FROM (SELECT model, sample_id, seed, unnest(flags) AS flag FROM score_history WHERE {CHOSEN})
    GROUP BY ALL ORDER BY ALL"""


def show() -> None:
    put(markup.title("Health", "What has no score and why, what is out of date, and what produced the rest."))
    controls = Controls()
    records = controls.revision()
    grid = controls.grid(records)
    board = controls.board(grid, Scope())
    model = controls.pick("Model", "model", [ANY, *grid.models]) or None
    places = [row for row in results.ranking(grid, Scope(), board).places if model in (None, row.model)]
    chosen = (grid.revision, grid.suite, model)

    put(
        about.official_banner(records.revision, records.revision.official),
        _figures(grid, places),
        *_unranked(places, board.title),
        *_stale(results.rows(STALE, *chosen)),
    )
    _unscored(results.unscored(*chosen))
    _flagged(results.rows(FLAGGED, *chosen))
    show_rank_changes(records.revision, grid.suite, board)
    put(*about.protocol(records))


def _figures(grid: Grid, places: list[Standing]) -> str:
    """Shares are of all that is owed, so a model that has not run yet counts too."""
    by_model = grid.counts.sum(axis=(1, 3))
    counts = by_model[:, [grid.models.index(row.model) for row in places]].sum(axis=1)
    entrants = [row for row in places if not row.reference]
    figures = [("Ranked", f"{sum(bool(row.rank) for row in entrants)} of {len(entrants)}", "models")]
    for name, states in STATES.items():
        count, total = int(counts[states].sum()), max(1, int(counts.sum()))
        figures.append((name, coverage(count / total), f"{count:,} of {total:,} scores"))
    return markup.tiles(figures)


def _unranked(places: list[Standing], title: str) -> list[str]:
    rows = [
        [
            link(markup.bold(row.model), "health", model=row.model),
            markup.stacked(row.unranked_because, markup.prose(notes.remedy(row.cause))),
        ]
        for row in places
        if row.unranked_because
    ]
    heading = markup.section(f"Unranked on {title}")
    return [heading, _reasons(["Model", "Why, and what to do"], rows)] if rows else []


def _reasons(headers: list[str], rows: list[list[str]]) -> str:
    return markup.box("reasons", markup.table(headers, rows, names=0))


def _stale(stale: list[Row]) -> list[str]:
    rows = ([row["why"], row["count"], listed(row["metrics"]), listed(row["models"])] for row in stale)
    heading = markup.section("Stale cells", "Left out of every mean until a run brings them up to date.")
    return [heading, markup.table(["Why", "Cells", "Metrics", "Models"], rows, right={1})] if stale else []


def _unscored(unscored: list[Row]) -> None:
    if not unscored:
        put(markup.section("Without a score", "Every video has its scores, apart from any stale cells."))
        return
    causes: dict[tuple[bool, str, str], list[Row]] = {}
    for row in unscored:
        causes.setdefault((row["free"], row["status"], row["reason"]), []).append(row)
    causes = dict(sorted(causes.items()))
    summary = (
        [
            markup.chip(markup.words(status), "plain" if free else "bad"),
            reason,
            f"{len(alike):,}",
            listed(sorted({metric for row in alike for metric in row["metrics"]}), 3),
            listed(sorted({row["model"] for row in alike}), 3),
        ]
        for (free, status, reason), alike in causes.items()
    )
    put(
        markup.section(
            "Without a score",
            "Those in grey hold for every model or are not owed, and cost nothing. The others cost coverage.",
        ),
        markup.table(["Status", "Reason", "Videos", "Metrics", "Models"], summary, right={2}),
    )
    controls = Controls()
    reason = controls.pick("Reason", "reason", [ANY, *dict.fromkeys(reason for *_, reason in causes)])
    chosen = [row for (*_, its), alike in causes.items() if reason in (ANY, its) for row in alike]
    shown = controls.part("Rows", "rows", chosen, ROWS_AT_ONCE)
    rows = [[_video(row), markup.stacked(markup.prose(row["message"] or ""), row["reason"])] for row in shown]
    put(_reasons(["Case and model", "What happened"], rows))
    headers = ["model", "sample_id", "seed", "status", "reason", "message"]
    download(
        "unscored.csv",
        [*headers, "metrics"],
        lambda: ([*(row[key] for key in headers), " ".join(row["metrics"])] for row in chosen),
    )


def _flagged(flagged: list[Row]) -> None:
    if flagged:
        put(markup.section("Flags", "Reasons to look at a video twice. They change no score."))
        shown = Controls().part("Videos", "flagged", flagged, ROWS_AT_ONCE)
        rows = [[_video(row), clips.flag_chips(row["flags"])] for row in shown]
        put(_reasons(["Case and model", "Flags"], rows))


def _video(row: Row) -> str:
    case = link(
        row["sample_id"], "case", case=row["sample_id"], a=row["model"], model=row["model"], seed=row["seed"]
    )
    return markup.stacked(case, row["model"], row["seed"] and f"seed {row['seed']}")
