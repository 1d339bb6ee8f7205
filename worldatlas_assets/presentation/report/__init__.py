"""A static site and tables for a paper, from one revision."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from metric_impl.errors import SettingsError
from metric_impl.files import write_file, write_json
from worldatlas_assets.presentation.ranking import Ranking
from worldatlas_assets.presentation.records import Records
from worldatlas_assets.presentation.report import figure, paper, site
from worldatlas_assets.presentation.report.media import Copies
from worldatlas_assets.rankings import Scope, boards, load_grid, standings
from worldatlas_assets.rankings.revisions import RevisionSummary, records

MARKER = "worldatlas_report.json"


class Written(NamedTuple):
    files: list[Path]
    left_out: list[str]
    """Why some videos and inputs could not be shown."""


def write_report(
    connection: DuckDBPyConnection,
    root: Path,
    revision: RevisionSummary,
    suites: Sequence[str],
    folder: Path,
    options: site.Options,
) -> Written:
    """Over an earlier report it replaces its own files, and leaves any others, such as .git."""
    if folder.exists() and not (folder / MARKER).is_file() and (folder.is_file() or any(folder.iterdir())):
        raise SettingsError(f"{folder} exists and is not an earlier report. Name a new or empty folder.")
    write_json(
        folder / MARKER, {"format": 1, "revision": revision.name, "official": revision.official}, indent=1
    )

    rankings = []
    for suite in suites:
        grid = load_grid(connection, revision.name, suite)
        ranked = cache(partial(standings, grid))
        rankings.append([Ranking(grid, Scope(), board, ranked) for board in boards(grid)])
    headlines = [of_suite[0] for of_suite in rankings]
    read = Records(lambda sql, *parameters: records(connection.execute(sql, parameters)), revision)
    media = Copies(root, folder)
    texts = {
        "leaderboard.md": paper.markdown(revision, headlines),
        "leaderboard.tex": paper.latex(revision, headlines),
        "leaderboard.svg": figure.svg(revision, headlines),
    }
    texts = {"index.html": site.page(read, rankings, media, list(texts), options), **texts}
    for name, text in texts.items():
        write_file(folder / name, text)
    media.remove_unused()
    return Written([folder / name for name in texts], sorted(media.problems))
