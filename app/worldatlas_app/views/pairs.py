"""The widest verified gaps between two models on one case."""

from worldatlas_app.controls import Controls, aliases, shortened
from worldatlas_app.page import Served, link, put
from worldatlas_assets.presentation import about, markup, pairs
from worldatlas_assets.rankings import boards


def show() -> None:
    put(markup.title("Pairs", pairs.INTRODUCTION))
    controls = Controls()
    records = controls.revision()
    grid = controls.grid(records)
    found = {metric.name: (metric, rows) for metric, rows in pairs.by_metric(records, grid)}
    titles = {name: metric.title + ("" if rows else " (no pairs)") for name, (metric, rows) in found.items()}
    # Another page may have handed on a board of several metrics.
    synonyms = aliases(grid) | {
        board.name: min((grid.metrics[member].name for member in board.members), key=list(found).index)
        for board in boards(grid)
    }
    metric, rows = found[controls.pick("Metric", "metric", titles, synonyms=synonyms)]
    if not rows:
        put(pairs.none_because(records, grid, metric))
        return
    by_case = {row["sample_id"]: row for row in rows}
    labels = {case: f"gap {by_case[case]['gap']:.3f} · {short}" for case, short in shortened(by_case).items()}
    pair = pairs.Pair.load(records, by_case[controls.pick("Pair", "case", labels)], metric)
    put(about.official_banner(records.revision, metric.official), pairs.card(pair, Served(), link))
