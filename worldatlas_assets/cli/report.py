from pathlib import Path
from typing import Annotated

import typer

from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import emit, say, warn, workspace_root
from worldatlas_assets.presentation.report import write_report
from worldatlas_assets.presentation.report.site import Options
from worldatlas_assets.publishing.database import read_results
from worldatlas_assets.rankings.choices import checked, choose_revision
from worldatlas_assets.rankings.notes import not_official
from worldatlas_assets.rankings.revisions import suites


def report(
    folder: Annotated[
        Path, typer.Argument(metavar="OUT", help="A new or empty folder, or an earlier report.")
    ],
    workspace: options.Workspace = None,
    protocol: options.Revision = None,
    suite: options.Suites = None,
    title: Annotated[str, typer.Option(help="The site's heading.")] = "WorldAtlas leaderboard",
    pairs: Annotated[int, typer.Option(min=0, metavar="N", help="At most N pairs a suite and metric.")] = 5,
    hide_names: Annotated[
        bool, typer.Option("--hide-names", help="Do not name the models on pairs.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Write a static site, and the leaderboard as Markdown, LaTeX and SVG."""
    root = workspace_root(workspace)
    with read_results(root) as connection:
        revision = choose_revision(connection, protocol)
        known = suites(connection, revision.name)
        chosen = [checked("suite", name, known) for name in dict.fromkeys(suite or known)]
        written = write_report(
            connection, root, revision, chosen, folder, Options(title, pairs, not hide_names)
        )
    if as_json:
        emit({"revision": revision.name, "official": revision.official, **written._asdict()})
    say(f"Wrote the report of {revision.name}. Open {written.files[0]}")
    for problem in written.left_out:
        warn(f"Left out of the pairs: {problem}")
    if not revision.official:
        warn(not_official(revision))
