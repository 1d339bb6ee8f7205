"""Tries a few patterns on a tree, and stops `init` if one fits better than "one folder a model"."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from statistics import fmean, mode
from typing import Any

from metric_impl.errors import SettingsError
from worldatlas_assets.catalog import Catalog
from worldatlas_assets.catalog.pattern import SEED_NUMBER, Pattern, literal
from worldatlas_assets.catalog.tree import Tree, spelled, stem_of, without_twins
from worldatlas_assets.figures import plural

MOST, MOST_SEEDS = 0.8, 32
SHOWN, GRID_SIDE = 3, 5
_LONG_NAME = re.compile(r"(.{9}).{2,}(.{10})")
# The earlier of two that fit equally well wins. NAME is the name that most of the videos bear.
LAYOUTS = """
    {model}/{case}          {model}/{suite}/{case}  {model}/{case}/NAME     {model}/{case}/{seed}
    {model}/{model}_{case}  {model}/{model}-{case}  {model}/{case}/*        {model}/**/{case}
    {case}/{model}          {suite}/{model}/{case}  {case}/{model}/NAME     {case}/{model}/{seed}
    {case}/{model}_{case}   {model}/{case}_{model}  {model}/{case}-{model}  {model}/{seed}_{case}
    {model}/{case}_*        {model}__{case}         {model}_{case}          {case}_{model}
    {model}-{case}          {case}-{model}"""
ENDINGS = ("", "_{seed}", "-{seed}", "_{seed}_", "[_{seed}]", "[-{seed}]")
# Numbers with leading zeros are mostly ids, as in rigid_0007, but for ComfyUI's five digits.
_SEED = re.compile(rf"(?i)(?!0\d{{1,3}}$){SEED_NUMBER}")
_MODEL_LIKE = re.compile(
    r"(?i)(.*[^a-z])?(baseline|checkpoint|ckpt|cog(video)?x?|cosmos|dynamicrafter|epoch|gen-?\d|kling"
    r"|hunyuan(video)?|ltx(v|video)?|method|model|ours|sora|step|svd|veo|wan)([^a-z].*)?|[mv]\d+"
)
_CASE_LIKE = re.compile(r"(?i)(c|case|clip|id|ima?ge?|p|prompt|sample|scene|video)?[-_ ]?\d+|(\S+ ){2,}\S+")
_INPUT_LIKE = re.compile(r"(?i)(cond|first|image|init|input|orig|ref|source|src)[-_ a-z]*")
_GENERIC = re.compile(r"(?i)final|gen(erated)?|out(put)?|pred(iction)?|result|sample|video|frames")


@dataclass(frozen=True)
class Reading:
    """What one pattern makes of the videos. With no pattern, each folder is a model."""

    pattern: str | None
    videos: dict[str, tuple[str, str]]
    """By path: the model, and the case with any suite before it."""
    input: str | None = None

    @cached_property
    def counts(self) -> Counter[tuple[str, str]]:
        return Counter(self.videos.values())

    @cached_property
    def models(self) -> Counter[str]:
        """Each with its number of cases."""
        return Counter(sorted(model for model, _ in self.counts))

    @cached_property
    def cases(self) -> Counter[str]:
        return Counter(sorted(case for _, case in self.counts))

    def __str__(self) -> str:
        """With a corner of its grid."""
        how = f"--pattern {shlex.quote(self.pattern)}" if self.pattern else "--as-is"
        models, cases = list(self.models)[:GRID_SIDE], list(self.cases)[:GRID_SIDE]
        columns = [["", *models], *([c, *(str(self.counts[m, c] or "–") for m in models)] for c in cases)]
        columns = [[re.sub(_LONG_NAME, r"\1…\2", cell) for cell in cells] for cells in columns]
        padded = ([cell.ljust(max(map(len, cells))) for cell in cells] for cells in columns)
        grid = "".join(f"    {'  '.join(row).rstrip()}\n" for row in zip(*padded, strict=True))
        return f"{how} gives {plural(len(self.models), 'model')} × {plural(len(self.cases), 'case')}:\n{grid}"

    def fit(self) -> tuple[bool, bool, bool]:
        """Whether its grid is well filled, it has no suite for each case, and it finds seeds."""
        suites, _, names = map(set, zip(*(case.rpartition("/") for case in self.cases), strict=True))
        one_each = "" not in suites and len(suites) == len(self.cases)
        numbered = self.models if str(self.pattern).startswith("{case}/") else self.cases
        return (
            (len(self.models) == 1 or _mostly_several(self.cases))
            and (len(self.cases) == 1 or _mostly_several(self.models)),
            not (one_each and (len(suites) > 2 or all(map(_GENERIC.fullmatch, names)))),
            _mostly_several(self.counts) and len(numbered) > 1,
        )

    def is_backwards(self) -> bool:
        """Whether its models look like cases, or its suites or cases like models."""
        suites, _, names = map(set, zip(*(case.rpartition("/") for case in self.cases), strict=True))
        if _likeness(suites) - _likeness(self.models) >= 0.5 and "" not in suites:
            return True
        # There are usually far more cases than models.
        by_number = (len(self.models) >= max(5, 2 * len(names))) - (
            len(names) >= max(5, 2 * len(self.models))
        )
        return len(names) > 1 and _likeness(names) - _likeness(self.models) + by_number / 2 >= 0.5


class Misread(SettingsError):
    """The videos seem to lie otherwise than they would be read. The likeliest reading comes first."""

    def __init__(self, problem: str, readings: Sequence[Reading]) -> None:
        super().__init__(problem)
        self.readings = readings


def check_layout(catalog: Catalog) -> None:
    tree, known = catalog.discovery.tree, catalog.discovery.names
    models = catalog.models.values() if known and tree.listing(tree.root).folders else ()
    if any(any(map(model.count, catalog.all_cases)) for model in models):
        return
    if not (readings := sorted(_readings(tree, known), key=Reading.fit, reverse=True)):
        return
    alike = [each for each in readings if each.fit() == readings[0].fit()]
    # Nothing but a case's folder holds an input image.
    with_input = (each for each in alike if re.fullmatch(r"\{case\}/[^/]*", each.input or ""))
    best = next(chain(with_input, (each for each in alike if not each.is_backwards()), alike))
    if best.pattern and best.fit()[0]:
        others = {tuple(each.counts): each for each in reversed(readings) if each.counts != best.counts}
        shown = [each for each in readings if others.get(tuple(each.counts)) is each][: SHOWN - 1]
        raise Misread(
            "The videos do not seem to lie in one folder a model, one video a case.", [best, *shown]
        )


def _readings(tree: Tree, known: Collection[str]) -> Iterator[Reading]:
    paths = without_twins(list(tree.clips_below(tree.root)))
    names = {path: spelled(tree.relative(path if tree.is_folder(path) else stem_of(path))) for path in paths}
    plain = {
        path: (name.partition("/")[0], name.partition("/")[2]) for path, name in names.items() if "/" in name
    }
    if plain and not known:
        yield Reading(None, plain)
    stills = [tree.relative(path) for _, listing in tree.walk(tree.root) for path in listing.images]
    few = list(names.values())[:: 1 + len(names) // 50]
    for layout in LAYOUTS.split() if names else ():
        usual = literal(mode(name.rpartition("/")[2] for name in few))
        for ending in ENDINGS if layout.endswith(("{case}", "{model}")) and "{seed}" not in layout else [""]:
            pattern = Pattern(f"{layout.replace('NAME', usual)}{ending}.*", cases=known)
            if fmean(bool(_fields(pattern, name, known)) for name in few) < MOST:
                continue
            found = {
                path: fields for path, name in names.items() if (fields := _fields(pattern, name, known))
            }
            videos = {
                p: (f["model"], f"{f.get('suite', '')}/{f['case']}".lstrip("/")) for p, f in found.items()
            }
            reading = Reading(pattern.text, videos, _input_pattern(layout, stills))
            apart = {(videos[path], fields.get("seed")) for path, fields in found.items()}
            if len(apart) >= MOST * len(names) and max(reading.counts.values()) <= MOST_SEEDS:
                yield reading


def _mostly_several(counts: Counter[Any]) -> bool:
    return fmean(count > 1 for count in counts.values()) >= 0.5


def _likeness(names: Collection[str]) -> float:
    """From −1 for names like those of cases to 1 for names like those of models."""
    return fmean(bool(_MODEL_LIKE.fullmatch(name)) - bool(_CASE_LIKE.fullmatch(name)) for name in names)


def _fields(pattern: Pattern, name: str, known: Collection[str]) -> dict[str, str] | None:
    fields = pattern.match(f"{name}.mp4")
    fits = fields and _SEED.fullmatch(fields.get("seed", "0")) and (not known or fields["case"] in known)
    return fields if fits else None


def _input_pattern(layout: str, stills: Sequence[str]) -> str | None:
    """An image such as `original` in each case's folder, or a folder such as `inputs` at the top."""
    folders = layout.replace("{model}", "*").split("/")[:-1]
    for depth in range(folders.index("{case}") + 1, len(folders) + 1) if "{case}" in folders else ():
        names = Counter(stem_of(path).rpartition("/")[2] for path in stills if path.count("/") == depth)
        for name in filter(_INPUT_LIKE.fullmatch, dict(names.most_common())):
            return "/".join([*folders[:depth], f"{literal(name)}.*"])
    tops = {path.partition("/")[0] for path in stills if path.count("/") == 1}
    return next((f"{literal(top)}/{{case}}.*" for top in sorted(tops) if _INPUT_LIKE.fullmatch(top)), None)
