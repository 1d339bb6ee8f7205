"""The published results and their pairs."""

from collections.abc import Iterator, Sequence

import dagster as dg
import duckdb

from metric_impl.errors import CannotRun
from metric_impl.files import fingerprint
from worldatlas_assets.orchestration import checks
from worldatlas_assets.orchestration.assets import Result, key
from worldatlas_assets.orchestration.metadata import app_link, table
from worldatlas_assets.orchestration.resources import Session, reporting
from worldatlas_assets.publishing.database import read_results
from worldatlas_assets.publishing.publish import publish
from worldatlas_assets.rankings.revisions import records
from worldatlas_assets.workspace.layout import AUDIT_FILE, DATABASE_FILE
from worldatlas_assets.workspace.settings import Workspace

RESULTS, PAIRS = dg.AssetKey("results"), dg.AssetKey("pairs")
TOP_OF_THE_BOARD = """
    SELECT suite, rank, model, round(rank_score, 4) AS score, round(coverage, 3) AS coverage, unranked_because
    FROM leaderboard WHERE level = 'overall'
    QUALIFY row_number() OVER (PARTITION BY suite ORDER BY rank, model) <= 10 ORDER BY suite, rank, model"""
COLUMNS = (
    "SELECT column_name, data_type, comment FROM duckdb_columns() WHERE table_name = ? ORDER BY column_index"
)


def published_assets(metrics: Sequence[str]) -> dg.AssetsDefinition:
    """One step, so that the pairs always belong to the scores beside them."""
    descriptions = {
        RESULTS: "results.duckdb: scores, history and leaderboards. Built from current cells only.",
        PAIRS: "One row per verified higher/lower pair, in results.duckdb and in the audit manifest.",
    }
    specs = [
        dg.AssetSpec(
            asset,
            deps=[key("calibrated", metric) for metric in metrics],
            description=description,
            group_name="published",
            code_version="1",
            kinds={"duckdb"},
        )
        for asset, description in descriptions.items()
    ]
    check = dg.AssetCheckSpec(
        checks.ONE_FINGERPRINT, asset=RESULTS, description="No mean mixes two protocols."
    )

    @dg.multi_asset(specs=specs, check_specs=[check])
    def publish_results(
        context: dg.AssetExecutionContext, scoring: dg.ResourceParam[Session]
    ) -> Iterator[Result]:
        with reporting(context.log):
            root, shared = scoring.root, scoring.shared
            # Files may have changed while videos were scored, so such a run looks at them again.
            recent = shared.planner if shared and not shared.computed else None
            if (current := publish(root, shared.planner.sample if shared else None, recent)) is None:
                raise CannotRun("There is nothing to publish yet: no model has a video.")
            app_url = Workspace.open(root).settings.app_url
            with read_results(root) as connection:
                counts = dict(
                    connection.execute("SELECT status, count(*) FROM scores GROUP BY ALL").fetchall()
                )
                top = records(connection.execute(TOP_OF_THE_BOARD))
                pairs = records(connection.execute("SELECT * EXCLUDE (verification) FROM pairs"))
                columns = {name: _columns(connection, name) for name in ("scores", "pairs")}
            yield dg.MaterializeResult(
                asset_key=RESULTS,
                data_version=dg.DataVersion(fingerprint(current.revision, [c.part for c in current.cells])),
                metadata={
                    "leaderboard": table(top),
                    "in_the_app": app_link(app_url),
                    "revision": current.revision,
                    "official": current.unofficial_because is None,
                    **counts,
                    "stale_cells": sum(cell.part is None for cell in current.cells),
                    "path": dg.MetadataValue.path(root / DATABASE_FILE),
                    "dagster/row_count": sum(counts.values()),
                    "dagster/column_schema": columns["scores"],
                },
                check_results=[checks.one_fingerprint(root)],
            )
            yield dg.MaterializeResult(
                asset_key=PAIRS,
                data_version=dg.DataVersion(fingerprint(pairs)),
                metadata={
                    "pairs": table(pairs),
                    "in_the_app": app_link(app_url, "pairs"),
                    "audit_manifest": dg.MetadataValue.path(root / AUDIT_FILE),
                    "dagster/row_count": len(pairs),
                    "dagster/column_schema": columns["pairs"],
                },
            )

    return publish_results


def _columns(connection: duckdb.DuckDBPyConnection, relation: str) -> dg.TableSchema:
    return dg.TableSchema(
        [dg.TableColumn(*row) for row in connection.execute(COLUMNS, [relation]).fetchall()]
    )
