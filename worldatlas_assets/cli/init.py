import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metric_impl.errors import SettingsError
from worldatlas_assets.cli.common import JsonOption, emit, notes, plain
from worldatlas_assets.workspace.layout import find_workspace

if TYPE_CHECKING:
    from worldatlas_assets.catalog import Catalog
    from worldatlas_assets.catalog.guessing import Doubt


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the workspace goes.")],
    predictions: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Holds the videos: one folder a model, or see --pattern."),
    ] = None,
    manifest: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="CSV or JSON. Without it, one is written from the videos' names."),
    ] = None,
    pattern: Annotated[
        str | None,
        typer.Option(
            metavar="P", help="Where videos lie below --predictions, such as '{case}/{model}_{seed}.*'."
        ),
    ] = None,
    input_pattern: Annotated[
        str | None,
        typer.Option("--input", metavar="P", help="Where input images lie, such as '{case}/original.*'."),
    ] = None,
    reference: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL", help="Show this model beside the ranks, unranked. Repeatable."),
    ] = None,
    protocol: Annotated[str, typer.Option(help="official, fair, preview or a TOML file.")] = "official",
    as_is: Annotated[
        bool,
        typer.Option("--as-is", help="Take every video for a case, even if it looks like a stray or a seed."),
    ] = False,
    add_cases: Annotated[
        bool, typer.Option("--add-cases", help="DIR is a workspace: add new videos' cases to its manifest.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Make a workspace: find the models, cases and seeds, and write DIR/worldatlas.toml."""
    from worldatlas_assets.catalog import Catalog, starting
    from worldatlas_assets.catalog.naming import some
    from worldatlas_assets.workspace.settings import Workspace

    if add_cases:
        if predictions or manifest or pattern or input_pattern or reference:
            raise SettingsError("--add-cases goes by the workspace's settings. Give it only DIR.")
        workspace = Workspace.open(find_workspace(folder))
        added = [row["sample_id"] for row in starting.add_cases(workspace, as_is)]
        notes.print(plain(f"Added {some(added)}." if added else "There are no new cases."))
    else:
        if predictions is None:
            raise SettingsError("Name the folder that holds the videos, with --predictions.")
        if not predictions.expanduser().is_dir():
            raise SettingsError(f"The predictions folder {predictions} does not exist.")
        roles = {name: {"role": "reference"} for name in reference or ()}
        draft = Workspace.draft(
            folder, manifest, predictions, protocol, pattern=pattern, input=input_pattern, models=roles
        )
        try:
            workspace = starting.start(draft, as_is)
        except starting.Misread as misread:
            options = [
                ("--predictions", predictions),
                ("--manifest", manifest),
                ("--pattern", pattern or misread.doubt.pattern),
                ("--input", input_pattern or misread.doubt.input),
                *(("--reference", name) for name in roles),
                ("--protocol", protocol != "official" and protocol),
            ]
            words = [str(word) for option in options if option[1] for word in option]
            raise SettingsError(_advice(misread.doubt, ["worldatlas", "init", str(folder), *words])) from None
    catalog = Catalog(workspace)
    summary = _summary(catalog)
    if as_json:
        emit(summary)
    _show(catalog, summary, "Workspace" if add_cases else "Made")
    notes.print(plain(f"Next: worldatlas run -w {shlex.quote(str(folder))}"))


def _advice(doubt: "Doubt", command: list[str]) -> str:
    if doubt.pattern:
        return (
            f"{doubt.problem} Nothing was written. This is likely what you want:\n\n"
            f"  {shlex.join(command)}\n\n"
            "If each folder is a model and each video a case after all, add --as-is to your own command."
        )
    return (
        f"{doubt.problem} Nothing was written. Describe the names with --pattern, mark real footage with "
        f"--reference, or take every video for a case:\n\n  {shlex.join([*command, '--as-is'])}"
    )


def _summary(catalog: "Catalog") -> dict[str, Any]:
    workspace, manifest = catalog.workspace, catalog.workspace.settings.manifest
    return {
        "workspace": workspace.root,
        "protocol": workspace.protocol.name,
        "models": list(dict.fromkeys(model for model, _ in catalog.partitions)),
        "cases": {suite: len(cases) for suite, cases in catalog.suites.items()},
        "seeds": {suite: max(map(catalog.seeds, cases)) for suite, cases in catalog.suites.items()},
        "manifest": manifest and workspace.locate(manifest),
        "unmatched": {model: catalog.unmatched(model) for model in catalog.models},
        "warnings": catalog.warnings(),
    }


def _show(catalog: "Catalog", summary: dict[str, Any], verb: str) -> None:
    from worldatlas_assets.catalog.naming import some

    def counted(count: int, noun: str) -> str:
        return f"{count:,} {noun}{'s' * (count != 1)}"

    cases = [case for cases in catalog.suites.values() for case in cases]
    totals = f"{counted(len(summary['models']), 'model')}, {counted(len(cases), 'case')}"
    notes.print(plain(f"{verb} {summary['workspace']}: {totals}."))
    for suite, listed in catalog.suites.items():
        models = [model for model, entered in catalog.partitions if entered == suite]
        sizes = (len(models), "model"), (len(listed), "case"), (summary["seeds"][suite], "seed")
        videos = sum(catalog.models[model].count(case) for model in models for case in listed)
        lines = [
            f"  {suite}: {' × '.join(counted(*size) for size in sizes)}, {counted(videos, 'video')}",
            f"    models: {', '.join(models)}",
            f"    cases: {some([case.sample_id for case in listed])}",
        ]
        ranked = {name: catalog.models[name] for name in models if name not in catalog.references}
        lacking = {
            name: sum(max(0, catalog.seeds(case) - model.count(case)) for case in listed)
            for name, model in ranked.items()
        }
        if short := [f"{name} {count:,}" for name, count in lacking.items() if count]:
            lines.append(f"    missing videos: {', '.join(short)}")
        notes.print(plain("\n".join(lines)))
    if (with_input := sum(bool(case.input_path) for case in cases)) or catalog.workspace.settings.input:
        notes.print(f"  Input images: {with_input:,} of {counted(len(cases), 'case')}.")
    left_out = [
        f"Left out of {model}: {some(paths)}." for model, paths in summary["unmatched"].items() if paths
    ]
    if companions := catalog.findings.companions():
        left_out.append(f"Left out as twins or thumbnails: {some(companions)}.")
    for line in (*left_out, *summary["warnings"]):
        notes.print(plain(line), style="yellow")
    if summary["manifest"]:
        notes.print(plain(f"The cases are in {summary['manifest']}, which you may edit."))
