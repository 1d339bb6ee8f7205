"""Records the outputs that `selftest` compares with, from the reference engine, in float32 on a CPU.

python -m metric_impl.verify.record --reference DIR OUT
"""

import json
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import typer

from metric_impl.errors import CannotRun
from metric_impl.files import write_json
from metric_impl.host import tune_process
from metric_impl.inputs.video import open_video
from metric_impl.loading import build_network
from metric_impl.parameters import NetworkParameters
from metric_impl.registry import load_registry
from metric_impl.verify.selftest import NetworkName
from metric_impl.verify.selftest.check import RECORDED, largest_error
from metric_impl.weights.checkpoints import locate
from metric_impl.weights.containers import write_generated

Outputs = Iterator[tuple[str, dict[Any, Any]]]
"""A file below the recorded folder, and its new values: by name in an .npz, by path of keys in JSON."""
Build = Callable[..., Any]


def flow(build: Build) -> Outputs:
    from metric_impl.verify.selftest.flow import PARAMETERS, outputs

    for output in outputs(build(PARAMETERS)):
        yield f"sea_raft/{output.file}", {output.key: output.values}


def masks(build: Build, frames: int | None = None) -> Outputs:
    from metric_impl.verify.selftest.masks import CASES, FOLDER, arrays, open_case

    for name, parameters in CASES.items():
        network, (_, video, prompts) = build(parameters, published=True), open_case(FOLDER, name)
        followed = np.stack(list(network.follow(islice(video.frames(), frames), video.frame_count, prompts)))
        values = arrays(followed, *network.last_outputs())
        yield f"sam2/{name}.npz", values
        fractions = values["region"][:-1].mean(axis=(1, 2)).round(6)
        yield "sam2/cases.json", {("cases", name, "foreground_fraction"): fractions}


def tracks(build: Build) -> Outputs:
    from metric_impl.verify.selftest.tracks import FOLDER, PARAMETERS, sampled_features

    network, inputs = build(PARAMETERS), np.load(FOLDER / "tapir.npz")
    frames = np.stack(list(open_video(FOLDER / "tapir.mkv").frames()))
    fine, middle, states = network.tracker_outputs(frames, inputs["queries_tyx"])
    yield "trajan/tapir.npz", {"states": states, **sampled_features(fine, middle)}
    inputs = np.load(FOLDER / "autoencoder_short.npz")
    latents, output = network.autoencoder_outputs(
        *map(inputs.get, ("support_tracks", "support_visible", "queries_txy"))
    )
    yield "trajan/autoencoder_short.npz", {"latents": latents, "output": output}


def phyfps(build: Build) -> Outputs:
    from metric_impl.verify.selftest.phyfps import CASES, sampled

    network = build(NetworkParameters(precision="float32"))
    for case in CASES:
        recorded = dict(np.load(RECORDED / (file := f"chronometer/{case}.npz")))
        stages = [name for name in recorded if name not in ("frames", "log_fps")]
        log_fps, outputs = network.stage_outputs(recorded["frames"], stages)
        yield file, {"log_fps": log_fps} | {name: sampled(outputs[name], recorded[name]) for name in stages}


def reference_network(
    name: str, folder: Path, scratch: Path, parameters: NetworkParameters, published: bool = False
) -> Any:
    stage = load_registry().stages[name]
    assert stage.network is not None
    files = {}
    for checkpoint in stage.network.checkpoints(parameters):
        if not published:
            files[checkpoint] = write_generated(checkpoint, scratch)
        elif (file := locate(checkpoint)) and file.published:
            files[checkpoint] = file.path
        else:
            raise CannotRun(f"Masks are recorded on published weights: worldatlas weights pull {checkpoint}")
    return build_network(stage, parameters.model_copy(update={"engine": "reference"}), files, "cpu", folder)


def update(file: Path, values: dict[Any, Any]) -> Iterator[tuple[Any, float]]:
    """Writes the values into the file, and gives how far each has moved."""
    if file.suffix == ".npz":
        stored = dict(np.load(file))
        for name, new in values.items():
            yield name, largest_error(np.squeeze(new), np.squeeze(stored[name]))
            stored[name] = np.asarray(new, stored[name].dtype).reshape(stored[name].shape)
        np.savez_compressed(file, **stored)
        return
    tree = json.loads(file.read_bytes())
    for (section, case, name), new in values.items():
        yield f"{case}.{name}", largest_error(new, tree[section][case][name])
        tree[section][case][name] = np.asarray(new).tolist()
    write_json(file, tree, indent=1)


def record(
    out: Annotated[Path, typer.Argument(help="A new folder. It gets a copy of the recorded files, updated.")],
    reference: Annotated[Path, typer.Option(metavar="DIR", help="The research repositories' folder.")],
    networks: Annotated[list[NetworkName] | None, typer.Option("--network", help="Only this one.")] = None,
) -> None:
    """Record the references' outputs afresh, and print how far each lies from the one that is shipped."""
    if out.exists():
        raise CannotRun(f"{out} exists. Name a new folder.")
    shutil.copytree(RECORDED, out)
    recorders: dict[str, Callable[[Build], Outputs]] = {
        each.__name__: each for each in (flow, masks, tracks, phyfps)
    }
    for name in networks or NetworkName:
        with TemporaryDirectory() as scratch:
            for file, values in recorders[name](partial(reference_network, name, reference, Path(scratch))):
                for key, moved in update(out / file, values):
                    print(f"{file} {key}: moved by {moved:.2g}", flush=True)


if __name__ == "__main__":
    tune_process()
    try:
        typer.run(record)
    except CannotRun as error:
        raise SystemExit(str(error)) from error
