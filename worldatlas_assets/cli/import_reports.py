import shlex
from pathlib import Path
from typing import Annotated

import typer

from metric_impl.errors import SettingsError
from metric_impl.protocol import SHIPPED
from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import emit, leading_workspace, say, warn, workspace_root
from worldatlas_assets.exchange.upstream_in import import_revision
from worldatlas_assets.exchange.upstream_out import PER_SAMPLE
from worldatlas_assets.figures import listed, plural
from worldatlas_assets.publishing.building import publishing
from worldatlas_assets.store.parts import PartStore
from worldatlas_assets.workspace.layout import SETTINGS_FILE
from worldatlas_assets.workspace.settings import Workspace


def import_reports(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="REPORT...", help="per_sample_scores.jsonl files, or folders above them."),
    ],
    workspace: options.Workspace = None,
    name: Annotated[str, typer.Option(help="The revision to import into.")] = "upstream",
    model: Annotated[str | None, typer.Option(help="For one report. Default: its folder's name.")] = None,
    manifest: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Makes this the list of cases that the import owes.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Read upstream's reports as a protocol of their own. -w may name a new folder."""
    if not name.strip() or name in SHIPPED:
        raise SettingsError(f"Imported scores cannot be named {name!r}. Choose another --name.")
    reports = _reports(paths, model)
    named = workspace or next(iter(leading_workspace), None)
    if named and not (named / SETTINGS_FILE).exists():
        Workspace.draft(named, None, None, "official").save()
    root = workspace_root(workspace)
    with publishing(root) as revisions:
        revision = import_revision(Workspace.open(root), revisions, name, reports, manifest)
    cases = PartStore(root).read(revision.cases).to_pylist()
    owed = plural(sum(case["seeds"] > 0 for case in cases), "case")
    others = [case["sample_id"] for case in cases if not case["seeds"]]
    say(f"Its models owe {owed}. --manifest FILE changes that list.")
    if others:
        warn(f"Not on the list, and so in no mean: {listed(others)}.")
    if as_json:
        emit({"revision": name, "models": list(reports)})
    command = shlex.join(["worldatlas", "leaderboard", "-w", str(root), "--protocol", name])
    say(f"Imported {', '.join(reports)}. See: {command}")


def _reports(paths: list[Path], model: str | None) -> dict[str, Path]:
    reports: dict[str, Path] = {}
    for path in paths:
        files = [path] if path.is_file() else sorted(path.rglob(PER_SAMPLE))
        if not files:
            raise SettingsError(f"{path} is not a file, and has no {PER_SAMPLE} below it.")
        for file in files:
            name = model or file.absolute().parent.resolve().name
            if reports.setdefault(name, file) != file:
                raise SettingsError(
                    f"{reports[name]} and {file} are both {name}. Import each with its own --model."
                )
    return reports
