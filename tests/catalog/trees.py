"""Trees of files. The catalog reads no picture, so most files here hold only their own name."""

import shlex

from PIL import Image

from tests.conftest import run_cli
from tests.pipeline.suites import MAGNITUDE_ONLY, Bench
from worldatlas_assets.catalog.predictions import Prediction
from worldatlas_assets.planning.planner import Planner


class Tree(Bench):
    """A workspace, `root`, beside its predictions folder."""

    @property
    def predictions(self):
        return self.root.with_name("it's [the] outputs")

    def add(self, *names):
        for name in names:
            path = self.predictions / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(name.encode(errors="surrogateescape"))
        return self

    def animate(self, name):
        self.add(name)
        first, *rest = (Image.new("RGB", (8, 8), (shade, 0, 0)) for shade in (0, 90, 180))
        first.save(self.predictions / name, save_all=True, append_images=rest, duration=100)

    def remove(self, name):
        (self.predictions / name).unlink()

    def init(self, *options):
        return run_cli(
            "init", self.root, "--predictions", self.predictions, "--protocol", "preview", *options
        )

    def start(self, *options):
        result = self.init(*options)
        assert result.exit_code == 0, result.stderr
        self.override(MAGNITUDE_ONLY)
        return result.stderr

    def start_with(self, rows, *options):
        self.root.mkdir(exist_ok=True)
        self.write_manifest({"suite": "s"} | row for row in rows)
        return self.start("--manifest", self.root / "manifest.jsonl", *options)

    def follow(self, text):
        """Runs the `init` command that a message prints, and returns its words."""
        [line] = [line for line in text.splitlines() if "worldatlas init" in line]
        words = shlex.split(line.partition("worldatlas ")[2])
        result = run_cli(*words)
        assert result.exit_code == 0, result.stderr
        return words

    def catalog(self, sample=None):
        return Planner(self.root, sample).catalog

    def found(self, model):
        """By suite, case and seed: the video's path, or why there is none."""
        catalog = self.catalog()
        return {
            "/".join(filter(None, (partition.suite, e.case.sample_id, e.seed))).removeprefix("default/"): (
                e.video.path.removeprefix(f"{self.predictions}/")
                if isinstance(e.video, Prediction)
                else e.video.reason
            )
            for partition in catalog.partitions
            if partition.model == model
            for e in catalog.entries(partition)
        }

    def owed(self):
        catalog = self.catalog()
        return {case.sample_id: case.seeds for cases in catalog.suites.values() for case in cases}

    def warnings(self):
        return "\n".join(self.catalog().warnings())


def grid(template, models=("wan", "ltx"), cases=("fox", "boat", "kite"), seeds=("",)):
    return [template.format(model=m, case=c, seed=s) for m in models for c in cases for s in seeds]
