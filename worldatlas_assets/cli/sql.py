import json
import sys
from decimal import Decimal
from typing import Annotated

import duckdb
import typer

from metric_impl.errors import SettingsError
from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import (
    emit,
    say,
    show_table,
    warn_if_unofficial,
    workspace_root,
)
from worldatlas_assets.exchange.spreadsheet import write_csv
from worldatlas_assets.publishing.database import read_results, stream

MAX_TABLE_ROWS = 1000


def sql(
    query: Annotated[str, typer.Argument(help="One query, such as: FROM leaderboard")],
    workspace: options.Workspace = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV that is safe in a spreadsheet.")] = False,
    as_json: options.Json = False,
) -> None:
    """Query the results, read-only."""

    if as_csv and as_json:
        raise SettingsError("Give --csv or --json, not both.")
    with read_results(workspace_root(workspace)) as connection:
        try:
            # A PIVOT is a MULTI statement: it first collects its columns.
            kinds = [statement.type.name for statement in connection.extract_statements(query)]
            if kinds not in (["SELECT"], ["EXPLAIN"], ["MULTI"]):
                raise SettingsError("sql is read-only and runs one query. For files, use --csv or `export`.")
            warn_if_unofficial(connection)
            result = connection.execute(query)
            headers = [column[0] for column in result.description]
            if as_json:
                if len(set(headers)) < len(headers):
                    raise SettingsError(
                        "Two columns share a name, which JSON cannot hold. Rename one with AS."
                    )
                nested = [str(column[1]) == "JSON" for column in result.description]
                for row in stream(result):
                    emit(dict(zip(headers, map(_json_value, row, nested, strict=True), strict=True)))
                return
            if as_csv:
                write_csv(sys.stdout, headers, stream(result))
                return
            rows = result.fetchmany(MAX_TABLE_ROWS + 1)
        except duckdb.Error as error:
            raise SettingsError(str(error)) from error
    show_table(headers, rows[:MAX_TABLE_ROWS])
    if len(rows) > MAX_TABLE_ROWS:
        say(f"Only the first {MAX_TABLE_ROWS:,} rows are shown; --csv and --json print all.")


def _json_value(value: object, is_json: bool) -> object:
    def spell(other: object) -> object:
        return float(other) if isinstance(other, Decimal) else str(other)

    text = value if is_json and isinstance(value, str) else json.dumps(value, default=spell)
    return json.loads(text, parse_constant=lambda non_finite: None)
