import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from metric_impl.errors import SettingsError
from worldatlas_assets import starting
from worldatlas_assets.catalog import Catalog
from worldatlas_assets.catalog.pattern import literal
from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import assignments, emit, say, warn
from worldatlas_assets.figures import listed, plural
from worldatlas_assets.planning.guard import is_there, mask_place
from worldatlas_assets.planning.upgrade import create_store, open_workspace
from worldatlas_assets.starting.guessing import Misread
from worldatlas_assets.store.past import StoredPast
from worldatlas_assets.workspace.layout import find_workspace
from worldatlas_assets.workspace.settings import Workspace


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
        typer.Option(
            "--input", metavar="P", help="A folder of input images, or such as '{case}/original.*'."
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="OURS=THEIRS", help="The manifest's name for a column. Repeatable."),
    ] = None,
    reference: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL", help="Show this model beside the ranks, unranked. Repeatable."),
    ] = None,
    protocol: Annotated[str, typer.Option(help="official, fair, preview or a TOML file.")] = "official",
    as_is: Annotated[
        bool,
        typer.Option("--as-is", help="Read one folder a model, even if another layout fits better."),
    ] = False,
    add_cases: Annotated[
        bool, typer.Option("--add-cases", help="DIR is a workspace: add new videos' cases to its manifest.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Make a workspace: find the models, cases and seeds, and write DIR/worldatlas.toml."""
    if add_cases:
        if predictions or manifest or pattern or input_pattern or reference or column:
            raise SettingsError("--add-cases goes by the workspace's settings. Give it only DIR.")
        workspace = open_workspace(find_workspace(folder))
        create_store(workspace.root)
        added = [row["sample_id"] for row in starting.add_cases(workspace)]
        say(f"Added {listed(added)}." if added else "No case was added.")
    else:
        if predictions is None:
            raise SettingsError("Name the folder that holds the videos, with --predictions.")
        if not predictions.expanduser().is_dir():
            raise SettingsError(f"The predictions folder {predictions} does not exist.")
        # The setting starts at the predictions, and a folder that was typed may start here.
        if input_pattern and Path(input_pattern).is_dir() and not (predictions / input_pattern).is_dir():
            input_pattern = literal(str(Path(input_pattern).absolute()))
        roles = {name: {"role": "reference"} for name in reference or ()}
        settings = {"pattern": pattern, "input": input_pattern, "columns": assignments("--column", column)}
        draft = Workspace.draft(folder, manifest, predictions, protocol, models=roles, **settings)
        try:
            workspace = starting.start(draft, as_is)
        except Misread as misread:
            best = next(iter(misread.readings), None)
            given = [
                ("--predictions", predictions),
                ("--manifest", manifest),
                ("--pattern", pattern or (best and best.pattern)),
                ("--input", input_pattern or (best and best.input)),
                *(("--column", each) for each in column or ()),
                *(("--reference", name) for name in roles),
                ("--protocol", protocol != "official" and protocol),
            ]
            words = [str(word) for option in given if option[1] for word in option]
            raise SettingsError(
                "\n".join(_advice(misread, ["worldatlas", "init", str(folder), *words]))
            ) from None
    catalog = Catalog(workspace, past=StoredPast(workspace.root))
    suites = catalog.suites
    summary: dict[str, Any] = {
        "workspace": workspace.root,
        "protocol": workspace.protocol.name,
        "models": list(dict.fromkeys(model for model, _ in catalog.partitions)),
        "cases": {suite: len(cases) for suite, cases in suites.items()},
        "seeds": {suite: max(case.seeds for case in cases) for suite, cases in suites.items()},
        "manifest": workspace.locate(workspace.settings.manifest or ""),
        "unmatched": {model: catalog.unmatched(model) for model in catalog.models},
        "left_out": [path for paths in catalog.findings.left_out().values() for path in paths],
        "warnings": catalog.warnings(),
    }
    if as_json:
        emit(summary)
    totals = f"{plural(len(summary['models']), 'model')}, {plural(sum(summary['cases'].values()), 'case')}"
    say(f"{'Workspace' if add_cases else 'Made'} {workspace.root}: {totals}.")
    for suite in suites:
        say("\n".join(_about_suite(catalog, suite)))
    _show_the_rest(catalog, summary)
    say(f"Next: {_next_step(catalog, shlex.quote(str(folder)))}")


def _advice(misread: Misread, command: list[str]) -> Iterator[str]:
    yield f"{misread} Nothing was written.\n"
    yield from map(str, misread.readings)
    if misread.readings:
        yield "Rows are models, columns are cases, and cells count videos. For the first:\n"
        yield f"  {shlex.join(command)}\n"
        yield "If each folder is a model and each video a case after all, add --as-is to your own command."
    else:
        yield "Describe the names with --pattern, mark real footage with --reference, or go on as it is:\n"
        yield f"  {shlex.join([*command, '--as-is'])}"


def _about_suite(catalog: Catalog, suite: str) -> Iterator[str]:
    cases = catalog.suites[suite]
    models = {name: catalog.models[name] for name, entered in catalog.partitions if entered == suite}
    sizes = (len(models), "model"), (len(cases), "case"), (max(case.seeds for case in cases), "seed")
    videos = sum(model.count(case) for model in models.values() for case in cases)
    yield f"  {suite}: {' × '.join(plural(*size) for size in sizes)}, {plural(videos, 'video')}"
    yield f"    models: {', '.join(models)}"
    for seeds, _ in Counter(case.seeds for case in cases).most_common():
        names = (case.sample_id for case in cases if case.seeds == seeds)
        yield f"    cases with {plural(seeds, 'seed')}: {listed(names)}"
    lacking = {
        name: sum(max(0, catalog.owed(name, case) - model.count(case)) for case in cases)
        for name, model in models.items()
    }
    if short := [f"{name} {count:,}" for name, count in lacking.items() if count]:
        yield f"    missing videos: {', '.join(short)}"


def _show_the_rest(catalog: Catalog, summary: dict[str, Any]) -> None:
    cases, settings = catalog.all_cases, catalog.workspace.settings
    if settings.columns:
        say(f"  Columns: {listed(f'{ours} is {theirs}' for ours, theirs in settings.columns.items())}.")
    if (paths := [case.input_path for case in cases if case.input_path]) or settings.input:
        there = sum(Path(path).exists() for path in paths)
        remedy = " Name their folder with --input, or as input in worldatlas.toml." * (there < len(paths))
        say(f"  Input images: {there:,} of {plural(len(cases), 'case')}.{remedy}")
    left_out = [
        f"Left out of {model}: {listed(paths)}." for model, paths in summary["unmatched"].items() if paths
    ]
    if companions := catalog.findings.companions():
        left_out.append(f"Left out as twins or thumbnails: {listed(companions)}.")
    for line in (*left_out, *summary["warnings"]):
        warn(line)
    say(
        f"The cases are in {summary['manifest']}. A case's cell in the column seeds says how many videos "
        "of it each model owes, 1 if empty. Edit that cell to change it, or delete the row."
    )


def _next_step(catalog: Catalog, folder: str) -> str:
    if not catalog.all_cases:
        return f"add videos, then worldatlas init {folder} --add-cases"
    protocol, root = catalog.workspace.protocol, catalog.workspace.root
    masked = (
        cases
        for suite, cases in catalog.suites.items()
        if protocol.registry.reads_masks(protocol.metrics_of(suite))
    )
    if not (bare := [case for cases in masked for case in cases if not is_there(mask_place(root, case))]):
        return f"worldatlas run -w {folder}"
    first = (
        "" if all(case.subject for case in bare) else "type what should move into the column subject, then "
    )
    return f"{first}worldatlas masks -w {folder}, then worldatlas run -w {folder}"
