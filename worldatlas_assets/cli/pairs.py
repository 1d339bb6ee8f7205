import json

from metric_impl.errors import require_known
from metric_impl.registry import load_registry
from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import (
    emit,
    say,
    show_table,
    warn_if_unofficial,
    workspace_root,
)
from worldatlas_assets.publishing.database import read_results
from worldatlas_assets.rankings.revisions import records


def pairs(
    workspace: options.Workspace = None,
    metric: options.Metrics = None,
    suite: options.Suites = None,
    as_json: options.Json = False,
) -> None:
    """Show the verified same-case pairs with the widest gaps."""
    metrics = [load_registry().aliases.get(name, name) for name in metric or []]
    with read_results(workspace_root(workspace)) as connection:
        cells = records(connection.execute("SELECT DISTINCT suite, metric FROM cells"))
        require_known("suite", suite, {cell["suite"] for cell in cells})
        require_known("metric", metrics, {*load_registry().metrics, *(cell["metric"] for cell in cells)})
        warn_if_unofficial(connection)
        rows = records(connection.execute("FROM pairs ORDER BY suite, metric, position"))
    rows = [r for r in rows if (not metrics or r["metric"] in metrics) and (not suite or r["suite"] in suite)]
    if not rows:
        say("No pairs. A pair needs two models that differ on a case, and first frames that match its input.")
    elif as_json:
        for row in rows:
            for side, verification in json.loads(row.pop("verification")).items():
                row[side] = {key: row.pop(f"{side}_{key}") for key in ("model", "raw", "normalized")}
                row[side]["verification"] = verification
            emit(row)
    else:
        headers = ["suite", "metric", "case", "gap", "higher", "score", "lower", "score"]
        sides = [f"{side}_{key}" for side in ("high", "low") for key in ("model", "normalized")]
        show_table(
            headers, [[row[key] for key in ("suite", "metric", "sample_id", "gap", *sides)] for row in rows]
        )
