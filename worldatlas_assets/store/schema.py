"""Creates tables and views from SQL whose comments document them, and inserts rows."""

import re
from collections.abc import Iterable, Mapping

import duckdb
import pyarrow as pa

from worldatlas_assets.store.database import quoted

RELATION = re.compile(r"CREATE (TABLE|VIEW) (\w+)")
COLUMN = re.compile(r'(?:.* AS |\w+\.)?"?(\w+)')


def create(connection: duckdb.DuckDBPyConnection, sql: str) -> None:
    """Runs `sql`. A trailing comment describes the relation on a CREATE line, else the line's column."""
    connection.execute(sql)
    relation = None
    for line in sql.splitlines():
        code, _, comment = (part.strip() for part in line.partition("  -- "))
        if created := RELATION.match(code):
            relation = created[2]
            target = f"{created[1]} {relation}"
        elif column := COLUMN.match(code):
            target = f'COLUMN {relation}."{column[1]}"'
        else:
            continue
        if comment:
            connection.execute(f"COMMENT ON {target} IS {quoted(comment)}")


def insert(connection: duckdb.DuckDBPyConnection, table: str, rows: Iterable[Mapping[str, object]]) -> None:
    """By column name. The first row names the columns."""
    if listed := list(rows):
        connection.register("new_rows", pa.Table.from_pylist(listed))
        connection.execute(f"INSERT INTO {table} BY NAME SELECT * FROM new_rows")
        connection.unregister("new_rows")
