import json

from metric_impl.errors import unknown
from metric_impl.registry import load_registry
from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import emit, notes, show_table, warn_if_unofficial, workspace_root
from worldatlas_assets.publishing.database import read_results


def pairs(
    workspace: options.Workspace = None,
    metric: options.Metrics = None,
    suite: options.Suites = None,
    as_json: options.Json = False,
) -> None:
    """Show the verified same-case pairs with the widest gaps."""
    metrics = [load_registry().aliases.get(name, name) for name in metric or []]
    with read_results(workspace_root(workspace)) as connection:
        suites = {name for (name,) in connection.execute("SELECT DISTINCT suite FROM cells").fetchall()}
        for name in set(suite or []) - suites:
            raise unknown("suite", name, suites)
        known = {name for (name,) in connection.execute("SELECT metric FROM metrics").fetchall()}
        for name in set(metrics) - known - load_registry().metrics.keys():
            raise unknown("metric", name, known)
        warn_if_unofficial(connection)
        found = connection.execute(
            "SELECT to_json(pairs) FROM pairs ORDER BY suite, metric, position"
        ).fetchall()
    rows = [json.loads(row) for (row,) in found]
    rows = [r for r in rows if (not metrics or r["metric"] in metrics) and (not suite or r["suite"] in suite)]
    if not rows:
        notes.print(
            "No pairs. A pair needs two models that differ on a case, and first frames that match its input."
        )
    elif as_json:
        for row in rows:
            for side, verification in row.pop("verification").items():
                row[side] = {key: row.pop(f"{side}_{key}") for key in ("model", "raw", "normalized")}
                row[side]["verification"] = verification
            emit(row)
    else:
        keys = (
            "suite",
            "metric",
            "sample_id",
            "gap",
            "high_model",
            "high_normalized",
            "low_model",
            "low_normalized",
        )
        headers = ["suite", "metric", "case", "gap", "higher", "score", "lower", "score"]
        show_table(headers, [[row[key] for key in keys] for row in rows])
