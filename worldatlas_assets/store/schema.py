"""Creates tables and views from SQL whose comments document them."""

import re

import duckdb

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
