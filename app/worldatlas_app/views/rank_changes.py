"""How ranks moved since an earlier revision, and all that could have moved them."""

from worldatlas_app import results
from worldatlas_app.controls import Controls
from worldatlas_app.page import put
from worldatlas_assets.figures import number
from worldatlas_assets.presentation import about, markup
from worldatlas_assets.presentation.records import Row
from worldatlas_assets.rankings import Board
from worldatlas_assets.rankings.revisions import RevisionSummary, previous

HEADERS = ("Model", "Rank before", "Rank after", "Places", "Mean before", "Mean after", "Change")


def show_rank_changes(revision: RevisionSummary, suite: str, board: Board) -> None:
    known = results.known_revisions()
    if (default := previous(known, revision.name)) is None:
        put(markup.section("Rank changes", "None: there is no earlier revision."))
        return
    put(markup.section("Rank changes", f"On {board.title}, from an earlier revision to {revision.name}."))
    earlier = {other.name: other for other in (default, *known) if previous([revision, other], revision.name)}
    start = Controls().pick("From", "from", {name: about.describe(other) for name, other in earlier.items()})
    rows = [row for row in results.rank_changes(start, revision.name, suite) if row["metric"] == board.name]
    if not rows:
        put(markup.empty("Nothing to compare", "That revision lacks this suite or this board."))
        return
    parameters = (
        f"{key}: {old} → {new}" for key, old, new in results.parameter_changes(start, revision.name)
    )
    put(
        about.official_banner(earlier[start], earlier[start].official) if revision.official else "",
        markup.notes([*results.what_changed(start, revision.name, suite), *parameters]),
        markup.table(HEADERS, map(_line, rows), right=range(1, len(HEADERS)), names=0),
    )


def _line(row: Row) -> list[object]:
    places = row["presence"] and markup.chip(row["presence"])
    if gained := row["places_gained"]:
        places = markup.chip(f"▲ {gained}", "good") if gained > 0 else markup.chip(f"▼ {-gained}", "bad")
    means = number(row["from_mean"]), number(row["to_mean"]), number(row["mean_change"], "+.3f")
    return [markup.bold(row["model"]), row["from_rank"], row["to_rank"], places, *means]
