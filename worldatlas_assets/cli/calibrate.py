"""`worldatlas calibrate`."""

from typing import Annotated

import numpy as np
import typer

from metric_impl.calibration import Calibration
from metric_impl.errors import CannotRun, SettingsError
from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import emit, say, show_table, warn, workspace_root
from worldatlas_assets.cli.history import show_moves
from worldatlas_assets.publishing.database import read_results
from worldatlas_assets.rankings import Scope, calibrating, load_grid
from worldatlas_assets.rankings.calibrating import Fit
from worldatlas_assets.rankings.choices import checked, choose_grids, choose_revision
from worldatlas_assets.workspace.layout import SETTINGS_FILE
from worldatlas_assets.workspace.settings import Workspace

PERCENTILES = (0, 5, 25, 50, 75, 95, 100)
BINS = 10
BAR = 40
FEW_VALUES = 20


def calibrate(
    name: Annotated[str, typer.Argument(metavar="METRIC", help="A metric of the workspace's protocol.")],
    reference: Annotated[bool, typer.Option("--reference", help="Fit to the reference rows only.")] = False,
    model: options.Models = None,
    suite: options.Suite = None,
    protocol: options.Revision = None,
    write: Annotated[bool, typer.Option("--write", help=f"Put the result into {SETTINGS_FILE}.")] = False,
    as_json: options.Json = False,
    workspace: options.Workspace = None,
) -> None:
    """Fit a metric's calibration to the raw values, and show how ranks would move."""

    if reference and model:
        raise SettingsError("Give --reference or --model, and not both.")
    opened = Workspace.open(workspace_root(workspace))
    metric = opened.protocol.registry.metric(*opened.protocol.select([name]))
    with read_results(opened.root) as connection:
        revision = choose_revision(connection, protocol)
        grids = choose_grids(connection, revision, suite, Scope())
        if not (grids := [grid for grid in grids if metric.name in (each.name for each in grid.metrics)]):
            raise CannotRun(f"{revision.name} has no values of {metric.name}. `worldatlas run` scores it.")
        roles = {
            each: role for grid in grids for each, role in zip(grid.models, grid.references, strict=True)
        }
        models = [
            checked("model", each, roles) for each in model or roles if roles.get(each) or not reference
        ]
        if not models:
            raise SettingsError(
                f'No model is a reference row. Set models.NAME.role = "reference" in {SETTINGS_FILE}.'
            )
        fit = calibrating.fit(metric, grids, models)
        refitted = (
            load_grid(connection, revision.name, g.suite, {metric.name: fit.calibration}) for g in grids
        )
        moves = [calibrating.rank_moves(metric.name, *pair) for pair in zip(grids, refitted, strict=True)]
    if write:
        calibrating.write(opened.root, metric, fit)

    percentiles = dict(zip(PERCENTILES, np.percentile(fit.values, PERCENTILES).tolist(), strict=True))
    if as_json:
        emit(
            {
                "metric": metric.name,
                "calibration": fit.calibration.model_dump(),
                "provenance": fit.provenance,
                "values": len(fit.values),
                "percentiles": percentiles,
                "rank_changes": [row for rows in moves for row in rows],
                "written": write,
            }
        )
    else:
        _show(fit, opened.protocol.metrics[metric.name].calibration, percentiles, metric.unit)
        for rows in moves:
            show_moves(rows, f"{rows[0]['suite']}: how ranks would move")
    say(f"anchors = {fit.calibration.anchors}, scores = {fit.calibration.scores}")
    say(fit.provenance)
    if len(fit.values) < FEW_VALUES:
        say(f"With under {FEW_VALUES} values, the largest one decides much of the scale.")
    if revision.official and metric.name in opened.protocol.headline:
        warn("Scores under another calibration than upstream's are not official.")
    say(
        f"Written to {SETTINGS_FILE}. `worldatlas run` applies it, and runs no network for that."
        if write
        else f"Nothing was changed. --write puts this into {SETTINGS_FILE}."
    )


def _show(fit: Fit, present: Calibration, percentiles: dict[int, float], unit: str) -> None:
    counts, edges = np.histogram(fit.values, BINS)
    bars = ("#" * int(np.ceil(BAR * count / counts.max())) for count in counts)
    show_table(
        ["from", "to", "values", ""],
        zip(edges[:-1].tolist(), edges[1:].tolist(), counts.tolist(), bars, strict=True),
        title=f"Raw values ({unit})" if unit else "Raw values",
    )
    show_table(
        ["percentile", "raw", "score now", "score fitted"],
        ([n, raw, present.normalize(raw), fit.calibration.normalize(raw)] for n, raw in percentiles.items()),
    )
