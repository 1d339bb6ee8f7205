import sys
import webbrowser
from collections import Counter
from contextlib import suppress
from operator import attrgetter
from typing import Annotated, Any

import typer

from metric_impl.devices import check_device
from metric_impl.errors import CannotRun, SettingsError, Unscored, require_known
from metric_impl.weights.checkpoints import WeightFile, locate
from metric_impl.weights.download import pull
from worldatlas_assets.catalog.masks import FOLDER, Prompt
from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import coordinates, emit, free_port, say, warn, workspace_root
from worldatlas_assets.cli.weights import pull_with_progress
from worldatlas_assets.masking.canvas import Canvas, canvases
from worldatlas_assets.masking.maker import Done, Maker
from worldatlas_assets.masking.sheet import write_sheets
from worldatlas_assets.planning.guard import admit_writer, is_there
from worldatlas_assets.planning.mending import mending
from worldatlas_assets.planning.planner import Planner

KEPT = "These masks were mended by hand or made elsewhere. Change them with --edit, or delete {folder}."
NO_SUBJECT = "Type what moves into the manifest's subject column, such as: a brown horse. Or pass --text."
NOT_FOUND = "The subject was not found. Try a short noun phrase, --box, --point or --edit."


def masks(
    case: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this case. Repeatable.")] = None,
    text: Annotated[
        str | None, typer.Option(metavar="PHRASE", help="What moves, such as 'a horse; a rider'.")
    ] = None,
    box: Annotated[
        list[str] | None, typer.Option(metavar="X0,Y0,X1,Y1", help="Around one thing, in pixels. Repeatable.")
    ] = None,
    point: Annotated[
        list[str] | None, typer.Option(metavar="X,Y", help="On one thing, in pixels. Repeatable.")
    ] = None,
    edit: Annotated[bool, typer.Option("--edit", help="Mend masks with clicks, on 127.0.0.1.")] = False,
    model: options.Models = None,
    suite: options.Suites = None,
    sample: options.Sample = None,
    port: options.Port = None,
    device: options.Device = "auto",
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Make the masks of what should move in each case. With no prompt, from the manifest's subject."""
    root, prompt = workspace_root(workspace), _prompt(text, box or [], point or [])
    planner = Planner(root, sample)
    everything = canvases(planner.catalog)
    chosen = _choose(everything, case, suite, model)
    if prompt and prompt.places:  # They are places in the input, where there is one.
        chosen = [
            canvas for canvas in chosen if model or not (canvas.model and canvas.case.input_path)
        ] or chosen
    if prompt and prompt.places and len({canvas.source for canvas in chosen}) > 1:
        more = (
            "--case" if len({c.case.sample_id for c in chosen}) > 1 else "--model or --suite, or use --edit"
        )
        raise SettingsError(
            f"A box or a point belongs to one picture, and there are {len(chosen)}. Add {more}."
        )
    if not all(c.folder.is_relative_to(root / FOLDER) or is_there(str(c.folder)) for c in chosen):
        admit_writer(planner)  # New masks must not stand in for those on a disk that is away.
    maker = Maker(planner.protocol, check_device(device), _fetch)
    rows = [_update(maker, canvas, prompt, as_json) for canvas in chosen] if prompt or not edit else []
    if edit:
        _serve(chosen, maker, port)
    sheets = write_sheets(everything, root / FOLDER)
    planner.catalog.hashes.save()
    if rows:
        counts = Counter(row["status"].replace("_", " ") for row in rows)
        say(", ".join(f"{count} {status}" for status, count in counts.items()) + ".")
    if rows and not any(row["files"] for row in rows):
        raise CannotRun(f"No masks were made. {rows[0]['message']}")
    if prompt and all(row["status"] == "kept" for row in rows):
        raise CannotRun(f"Nothing was changed. {rows[0]['message']}")
    more = f" and {len(sheets) - 1} more beside it" * (len(sheets) > 1)
    say(f"Look at {sheets[0]}{more}. `worldatlas masks --edit` mends what is wrong.")
    if not (prompt or edit or case or model) and (advice := mending(planner.catalog, planner.catalog.models)):
        warn(advice)


def _prompt(text: str | None, boxes: list[str], points: list[str]) -> Prompt | None:
    if text is not None and not text.strip("; "):
        raise SettingsError("--text is empty. Name what moves, such as 'a brown horse'.")
    corners = tuple(coordinates(box, "--box", "X0,Y0,X1,Y1") for box in boxes)
    if any(x0 >= x1 or y0 >= y1 for x0, y0, x1, y1 in corners):
        raise SettingsError("--box takes the top left corner and then the bottom right one: X0,Y0,X1,Y1.")
    spots = tuple(coordinates(point, "--point", "X,Y") for point in points)
    if any(0 < max(numbers) <= 1 for numbers in corners + spots):
        raise SettingsError("--box and --point take pixels, not fractions of the picture.")
    return Prompt(text=text, boxes=corners, points=spots) if text or corners or spots else None


def _choose(
    canvases: list[Canvas], cases: list[str] | None, suites: list[str] | None, models: list[str] | None
) -> list[Canvas]:
    for kind, wanted, name_of in (
        ("suite", suites, attrgetter("case.suite")),
        ("case", cases, attrgetter("case.sample_id")),
        ("model with masks of its own", models, attrgetter("model")),
    ):
        require_known(kind, wanted, set(filter(None, map(name_of, canvases))))
        canvases = [canvas for canvas in canvases if not wanted or name_of(canvas) in wanted]
    if not canvases:
        raise CannotRun("There is no input image or video to mask. `worldatlas status` shows what was found.")
    return canvases


def _update(maker: Maker, canvas: Canvas, prompt: Prompt | None, as_json: bool) -> dict[str, Any]:
    try:
        status = maker.update(canvas, prompt)
        files = [] if status == Done.NO_SUBJECT else canvas.held().files
        message = {Done.KEPT: KEPT.format(folder=canvas.folder), Done.NO_SUBJECT: NO_SUBJECT}.get(status)
        if not (files or message):
            status, message = Done.FAILED, NOT_FOUND
    except Unscored as error:
        status, files, message = Done.FAILED, [], error.message
    row = {
        "sample_id": canvas.case.sample_id,
        "suite": canvas.case.suite,
        "model": canvas.model,
        "seed": canvas.seed,
        "status": status,
        "files": [str(file.absolute()) for file in files],
        "message": message,
    }
    if as_json:
        emit(row)
    elif status == Done.MADE:
        say(f"{canvas.title}: {len(files)} in {canvas.folder}")
    elif status == Done.FAILED or (prompt and message):
        warn(f"{canvas.title}: {message}")
    return row


def _fetch(name: str) -> WeightFile:
    if not locate(name):
        pull_with_progress([name])
    return pull(name)


def _serve(canvases: list[Canvas], maker: Maker, port: int | None) -> None:
    from worldatlas_assets.masking.editor import Editor, Server

    with Server(Editor(canvases, maker), free_port(port, 8601)) as server, suppress(KeyboardInterrupt):
        say(f"Edit the masks at {server.address} (Ctrl+C ends it).")
        if sys.stdout.isatty():
            webbrowser.open(server.address)
        server.serve_forever()
