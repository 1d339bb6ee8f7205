"""Creates tables and views from SQL whose comments document them, and inserts rows."""

import re
from collections.abc import Collection, Iterable, Mapping

import duckdb
import pyarrow as pa

from worldatlas_assets.store.connection import quoted

RELATION = re.compile(
    r"^CREATE (TABLE|VIEW) (\w+) .*?  -- (.*?)$(.*?)(?=^CREATE |\Z)", re.MULTILINE | re.DOTALL
)
COMMENTED = re.compile(r"^ *(.*?)  -- (.*)$", re.MULTILINE)
SOURCE = re.compile(r"(?:FROM|JOIN) (\w+)")
COLUMN = re.compile(r'(?:.* AS |\w+\.)?"?(\w+)')


def create(connection: duckdb.DuckDBPyConnection, sql: str) -> None:
    """Runs `sql`. A trailing comment describes the relation on a CREATE line, else the line's column.

    A view's other columns take the comments of their namesakes in the relations that it selects from.
    """
    connection.execute(sql)
    listing = """SELECT table_name, column_name, comment FROM duckdb_columns()
        WHERE database_name = current_database()"""
    comments: dict[str, dict[str, str | None]] = {}
    for relation, column, comment in connection.execute(listing).fetchall():
        comments.setdefault(relation, {})[column] = comment
    for kind, relation, about, body in RELATION.findall(sql):
        written = {c[1]: text for code, text in COMMENTED.findall(body) if (c := COLUMN.match(code))}
        statements = [f"COMMENT ON {kind} {relation} IS {quoted(about)}"]
        for column in comments[relation]:
            inherited = (comments.get(source, {}).get(column) for source in SOURCE.findall(body))
            if text := written.get(column) or next(filter(None, inherited), None):
                comments[relation][column] = text
                statements.append(f'COMMENT ON COLUMN {relation}."{column}" IS {quoted(text)}')
        connection.execute(";".join(statements))


def relations(sql: str, kinds: Collection[str] = ("TABLE", "VIEW")) -> list[str]:
    return [relation for kind, relation, _, _ in RELATION.findall(sql) if kind in kinds]


def insert(connection: duckdb.DuckDBPyConnection, table: str, rows: Iterable[Mapping[str, object]]) -> None:
    """By column name. The first row names the columns."""
    if listed := list(rows):
        connection.register("new_rows", pa.Table.from_pylist(listed))
        connection.execute(f"INSERT INTO {table} BY NAME SELECT * FROM new_rows")
        connection.unregister("new_rows")
