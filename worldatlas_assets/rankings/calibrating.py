"""Fits a metric's calibration to published raw values, and writes it into the workspace's settings."""

import json
import math
from collections.abc import Collection, MutableMapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from metric_impl.calibration import Calibration
from metric_impl.errors import CannotRun
from metric_impl.metrics.base import Metric
from worldatlas_assets.figures import listed, plural
from worldatlas_assets.rankings import OVERALL, Grid, standings
from worldatlas_assets.rankings.bootstrap import Floats
from worldatlas_assets.workspace.settings import editing_settings

# Each anchor earns the share of the values below it. Few are clipped, and no single outlier sets the scale.
ANCHOR_SHARES = (0.05, 0.95)
DIGITS = 4


@dataclass(frozen=True)
class Fit:
    calibration: Calibration
    values: Floats
    """One for each model and case."""
    provenance: str


def fit(metric: Metric, grids: Sequence[Grid], models: Collection[str]) -> Fit:
    """All of `grids` have the metric. A lower bound stays at its end of the scale: frozen earns 0."""
    raws: dict[str, list[float]] = {}
    for grid in grids:
        index = [each.name for each in grid.metrics].index(metric.name)
        falling = grid.metrics[index].lower_is_better
        for model, row in zip(grid.models, grid.raws[index], strict=True):
            if model in models and (known := row[~np.isnan(row)]).size:
                raws.setdefault(model, []).extend(known)
    if not raws:
        raise CannotRun(f"Those models have no value of {metric.name}. `worldatlas status` shows why.")
    values = np.concatenate(list(raws.values()))
    anchors = [float(f"{value:.{DIGITS}g}") for value in np.quantile(values, ANCHOR_SHARES)]
    scores = list(ANCHOR_SHARES)
    if math.isfinite(metric.bounds[0]):
        anchors[0], scores[0] = metric.bounds[0], 0
    if anchors[1] <= anchors[0] or values.min() == values.max():
        raise CannotRun(
            f"The {plural(len(values), 'value')} of {metric.name} lie too close together to set a scale. "
            "Score more videos, or fit to other models."
        )
    scores = [round(1.0 - score, DIGITS) if falling else float(score) for score in scores]
    provenance = (
        f"Fitted on {date.today()} to {plural(len(values), 'value')} of {listed(sorted(raws), 12)} "
        f"in {listed([grid.suite for grid in grids])}, revision {grids[0].revision}."
    )
    return Fit(Calibration(anchors=anchors, scores=scores), values, provenance)


def rank_moves(metric: str, before: Grid, after: Grid) -> list[dict[str, Any]]:
    """On each board that the metric enters."""
    own = next(each for each in before.metrics if each.name == metric)
    names = {metric, own.dimension, *([OVERALL] if own.in_overall else [])}
    old = {(row.metric, row.model): row for row in standings(before)}
    moves = []
    for row in (row for row in standings(after) if row.metric in names):
        was = old[row.metric, row.model]
        moves.append(
            {key: getattr(row, key) for key in ("suite", "metric", "model")}
            | {"from_rank": was.rank, "to_rank": row.rank, "from_mean": was.mean, "to_mean": row.mean}
            | {"mean_change": None if row.mean is None or was.mean is None else row.mean - was.mean}
        )
    return moves


def write(root: Path, metric: Metric, fitted: Fit) -> None:
    """In place of any calibration that the settings gave the metric. All else in the file stays."""
    with editing_settings(root) as settings:
        overrides = settings.setdefault("overrides", tomlkit.table())
        _remove(overrides, tuple(f"{name}.calibration." for name in (metric.name, *metric.aliases)))
        entry = tomlkit.inline_table()
        entry.update(fitted.calibration.model_dump())
        # One quoted key cannot clash with a table that the file has for this metric.
        overrides[f"{metric.name}.calibration"] = entry
        line = overrides if isinstance(overrides, tomlkit.items.InlineTable) else entry
        line.comment(json.dumps(fitted.provenance, ensure_ascii=not fitted.provenance.isprintable())[1:-1])


def _remove(table: MutableMapping[str, Any], prefixes: tuple[str, ...], above: str = "") -> None:
    """TOML has many spellings for one dotted key."""
    for key in list(table):
        if (dotted := f"{above}{key}.").startswith(prefixes):
            del table[key]
        elif isinstance(table[key], MutableMapping) and any(each.startswith(dotted) for each in prefixes):
            _remove(table[key], prefixes, dotted)
            if key in table and not table[key]:
                del table[key]
