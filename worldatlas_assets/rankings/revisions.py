"""Which revisions and suites a database holds, and how ranks moved between revisions."""

from datetime import datetime
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

# Upstream keeps this suite out of its headline results.
EXPERIMENTAL = "experimental"


class RevisionSummary(NamedTuple):
    name: str
    protocol: str
    is_current: bool
    imported: bool
    official: bool
    unofficial_because: str | None
    first_published_at: datetime
    last_published_at: datetime
    sample: int | None
    synthetic: bool
    """Whether its clips are the demo's. An import into the demo holds real models."""


def revisions(connection: DuckDBPyConnection) -> list[RevisionSummary]:
    """Those with something to rank. The default comes first: the current one, or else the newest."""
    rows = connection.execute(
        """SELECT revision, protocol, is_current, imported, official, unofficial_because, first_published_at,
            last_published_at, sample, synthetic AND NOT imported
        FROM protocols, workspace WHERE revision IN (SELECT revision FROM rankings)
        ORDER BY is_current DESC, first_published_at DESC, revision"""
    ).fetchall()
    return [RevisionSummary(*row) for row in rows]


def previous(known: list[RevisionSummary], revision: str) -> RevisionSummary | None:
    """The last one before it. One that was scored here is preferred to an imported one."""
    this = next(each for each in known if each.name == revision)

    def last_before(other: RevisionSummary) -> datetime:
        came_back_later = other.last_published_at > this.last_published_at
        return other.first_published_at if came_back_later else other.last_published_at

    earlier = [
        other
        for other in known
        if other != this and (this.is_current or last_before(other) < this.last_published_at)
    ]
    return max(earlier, key=lambda other: (not other.imported, last_before(other)), default=None)


def suites(connection: DuckDBPyConnection, revision: str) -> list[str]:
    """Those with something to rank. The default comes first: the largest that is not experimental."""
    rows = connection.execute(
        """SELECT suite FROM cells WHERE revision = $revision
            AND suite IN (SELECT suite FROM rankings WHERE revision = $revision)
        GROUP BY suite ORDER BY suite = $experimental, max(cases) DESC, suite""",
        {"revision": revision, "experimental": EXPERIMENTAL},
    ).fetchall()
    return [suite for (suite,) in rows]


def rank_changes(connection: DuckDBPyConnection, start: str, end: str, suite: str) -> list[dict[str, Any]]:
    """Rows of the view of that name: overall first, and each board's best model first."""
    result = connection.execute(
        """SELECT * FROM rank_changes WHERE from_revision = ? AND to_revision = ? AND suite = ?
        ORDER BY level = 'metric', level = 'dimension', metric, to_rank, to_mean DESC, from_rank, model""",
        [start, end, suite],
    )
    return records(result)


def records(result: DuckDBPyConnection) -> list[dict[str, Any]]:
    columns = [column[0] for column in result.description]
    return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]


def parameter_changes(connection: DuckDBPyConnection, start: str, end: str) -> list[tuple[str, str, str]]:
    """Each parameter or checkpoint that both revisions have and that differs, with both values."""
    return connection.execute(
        """WITH settings AS (
            SELECT revision, key, value ->> '$' AS value FROM protocols, json_each(parameters)
            UNION ALL
            SELECT revision, 'weights.' || key, coalesce(left(value ->> '$', 12), 'absent')
            FROM protocols, json_each(weights))
        SELECT key, earlier.value, later.value FROM settings AS earlier JOIN settings AS later USING (key)
        WHERE earlier.revision = ? AND later.revision = ? AND earlier.value <> later.value ORDER BY key""",
        [start, end],
    ).fetchall()
