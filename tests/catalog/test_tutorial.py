"""Follows docs/tutorial.md: its commands are read from the page."""

import csv
import os
import re
import shlex
from pathlib import Path

import pytest
from PIL import Image

from metric_impl.inputs.encode import write_h264
from tests.conftest import run_cli
from tests.masking.conftest import balls
from tests.pipeline.suites import Bench

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"


def steps():
    for language, block in re.findall(r"```(sh|csv)\n(.*?)```", PAGE.read_text(), re.DOTALL):
        if language == "csv":
            yield ["edit", block.splitlines()[0]]
        else:
            yield from map(shlex.split, block.replace("\\\n", "").splitlines())


def type_subjects(header):
    with Path("manifest.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == header.split(",")
    with Path("manifest.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"subject": "a red ball"} for row in rows)


@pytest.mark.usefixtures("sam2_tiny")
def test_the_tutorial_leads_from_a_folder_to_a_report(tmp_path, monkeypatch):
    """Downloads OWL-ViT if it is absent, as it does for a user."""
    monkeypatch.chdir(tmp_path)
    for model, speed in {"wan": 4, "ltx": 1}.items():
        write_h264(tmp_path / "outputs" / "ball" / f"{model}.mp4", (balls(0, speed * t) for t in range(5)), 8)
    Image.fromarray(balls(0)).save(tmp_path / "outputs" / "ball" / "original.png")
    boards = []
    for program, *words in steps():
        if program == "edit":
            type_subjects(*words)
        elif program == "cd":
            os.chdir(*words)
        else:
            result = run_cli(*words)
            assert (program, result.exit_code) == ("worldatlas", 0), result.stderr
            boards += [result.stdout + result.stderr] * (words == ["leaderboard"])
    assert ["sample" in board for board in boards] == [True, False]
    assert (tmp_path / "bench" / "masks" / "contact_sheet.jpg").exists()
    assert Bench(tmp_path / "bench").query("SELECT status, count(*) FROM scores GROUP BY 1") == [
        ("scored", 4)
    ]
    assert re.search(r"(?s)wan.*ltx", (tmp_path / "report" / "leaderboard.md").read_text())
    assert all(
        (tmp_path / "report" / name).exists() for name in ("index.html", "leaderboard.tex", "leaderboard.svg")
    )
