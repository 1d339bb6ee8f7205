"""What an install promises."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PACKAGES = ["metric_impl", "worldatlas_assets", "app/worldatlas_app"]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
REQUIRED = [
    Requirement(line) for line in PROJECT["dependencies"] + PROJECT["optional-dependencies"]["cluster"]
]


def imported():
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = (
                    [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module]
                )
                yield from (name.partition(".")[0] for name in names)


def test_all_that_we_import_is_declared():
    declared, providers = {canonicalize_name(each.name) for each in REQUIRED}, packages_distributions()
    foreign = set(imported()) - sys.stdlib_module_names - {Path(package).name for package in PACKAGES}
    assert not [name for name in foreign if declared.isdisjoint(map(canonicalize_name, providers[name]))]


def test_the_tested_versions_lie_within_the_bounds():
    pins = re.findall(r"^(\S+)==(\S+)$", (ROOT / "constraints.txt").read_text("utf-8"), re.MULTILINE)
    tested = {canonicalize_name(name): version for name, version in pins}
    assert not [each for each in REQUIRED if tested[canonicalize_name(each.name)] not in each.specifier]
    assert tested["jax-cuda13-plugin"] == tested["jax-cuda13-pjrt"] == tested["jax"]


def test_the_docs_link_to_files_and_headings_that_exist():
    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")):
        for file, _, heading in (
            link.partition("#") for link in re.findall(r"\]\(([^):]+)\)", page.read_text("utf-8"))
        ):
            target = page.parent / file if file else page
            headings = (
                re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                if heading and target.exists()
                else []
            )
            anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]
            if not target.exists() or (heading and heading not in anchors):
                broken.append((page.name, file, heading))
    assert not broken


def test_the_manuals_training_loop_prints_speeds_in_proportion(capsys):
    _, loop = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "api.md").read_text("utf-8"), re.DOTALL)
    exec(loop, {})
    slow, middle, fast = map(float, capsys.readouterr().out.split())
    assert (round(middle / slow), round(fast / slow)) == (2, 3)
