"""Writes one revision's results out of the database."""

import json
import re
from collections.abc import Collection
from pathlib import Path

import duckdb

from metric_impl.errors import SettingsError
from metric_impl.files import replacing, write_json
from worldatlas_assets.exchange.spreadsheet import write_csv
from worldatlas_assets.exchange.upstream_out import write_report
from worldatlas_assets.publishing.database import stream
from worldatlas_assets.rankings.revisions import records

FORMATS = ("upstream", "parquet", "csv")
MARKER = "worldatlas_export.json"
TABLES = {
    "scores": """SELECT * EXCLUDE (revision) FROM score_history WHERE revision = ?
                 ORDER BY model, suite, metric, sample_id, seed""",
    "leaderboard": "FROM leaderboard_history WHERE revision = ? ORDER BY suite, level, metric, rank, model",
}


def export_revision(
    connection: duckdb.DuckDBPyConnection, revision: str, folder: Path, formats: Collection[str]
) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise SettingsError(
            f"{folder} is not empty. Name a new folder: an export neither overwrites nor mixes."
        )
    [about] = records(connection.execute("FROM protocols WHERE revision = ?", [revision]))
    provenance = {"format": 1}
    provenance |= {key: about[key] for key in ("revision", "official", "unofficial_because", "sample")}
    provenance |= {key: json.loads(about[key]) for key in ("parameters", "weights", "versions")}
    write_json(folder / MARKER, provenance, indent=1)
    for name, query in TABLES.items():
        if "parquet" in formats:
            with replacing(folder / f"{name}.parquet") as temporary:
                connection.sql(query, params=[revision]).to_parquet(str(temporary), compression="zstd")
        if "csv" in formats:
            result = connection.execute(query, [revision])
            # The byte-order mark makes Excel read it as UTF-8.
            with (
                replacing(folder / f"{name}.csv") as temporary,
                temporary.open("w", encoding="utf-8-sig", newline="") as file,
            ):
                write_csv(file, [column[0] for column in result.description], stream(result))
    if "upstream" in formats:
        models = connection.execute("SELECT DISTINCT model FROM history_cells WHERE revision = ?", [revision])
        for (model,) in models.fetchall():
            report = folder / "reports" / _folder_name(model)
            write_report(connection, revision, model, report)
            # Upstream's summaries have no place to say it.
            if not about["official"]:
                (report / "NOT_OFFICIAL.txt").write_text(f"{about['unofficial_because']}\n", encoding="utf-8")


def _folder_name(model: str) -> str:
    """Imported models are named freely."""
    return re.sub(r"^\.|[/\\]", lambda match: f"%{ord(match[0]):02X}", model)
