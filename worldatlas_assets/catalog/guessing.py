"""Tells when "one folder a model, one video a case" misreads a tree, and which pattern is likely meant."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from worldatlas_assets.catalog.openings import first_is_the_case
from worldatlas_assets.catalog.pattern import SEED_NUMBER, Pattern, literal
from worldatlas_assets.catalog.tree import Tree, spelled, stem_of, without_twins

MOST = 0.8
MAX_REPEATS = 32


def _words(expression: str) -> re.Pattern[str]:
    return re.compile(expression, re.IGNORECASE)


_MODEL_LIKE = _words(
    r"(.*[^a-z])?(animatediff|baseline|checkpoint|cinemo|ckpt|cog(video)?x?|cosmos|dynamicrafter|epoch"
    r"|gen-?\d|hailuo|hunyuan(video)?|i2vgen|kling|ltx(v|video)?|luma|method|mochi|model|opensora|ours|pika"
    r"|runway|seedance|skyreels|sora|step|svd|veo|videocrafter|vidu|wan)([^a-z].*)?|[mv]\d+"
)
_CASE_LIKE = _words(r"(c|case|clip|id|ima?ge?|p|prompt|sample|scene|vid|video)?[-_ ]?\d+|(\S+ ){2,}\S+")
_GENERIC = _words(
    r"(clip|final|gen(erated)?|out(put)?|pred(iction)?|result|sample|video|frames)([-_ ]?video)?"
)
_INPUT_LIKE = _words(
    r"(cond(ition(ing)?)?|first[-_ ]?frame|image|init|input|orig(inal)?|ref(erence)?|source|src)"
    r"([-_ ]?(image|img))?s?"
)
_BARE_SEED = _words(r"(seed|take|run|rep)[-_ ]?\d+")
# Numbers with leading zeros are mostly ids, as in rigid_0007, but for ComfyUI's five digits.
_REPEAT = _words(r"(.+?)([-_ ](?:seed|take|run|rep)[-_ ]?(?=\d)|[-_](?=(?:0|[1-9]\d*|0\d{4})_?$))(\d+)(_?)")
_MISNAMED = (
    "{model}/{case}_{seed}[_].*",
    "{model}/{case}-{seed}.*",
    "{model}/{model}_{case}.*",
    "{model}/{model}-{case}.*",
    "{model}/{case}_{model}.*",
    "{model}/{case}-{model}.*",
    "{model}/{seed}_{case}.*",
    "{model}/{seed}-{case}.*",
    "{model}/**/{case}.*",
    "{model}/{case}/*.*",
    "{model}/{case}/**/*",
)


@dataclass(frozen=True)
class Doubt:
    problem: str
    pattern: str | None = None
    input: str | None = None


def doubt_about(tree: Tree) -> Doubt | None:
    paths = without_twins(list(tree.clips_below(tree.root)))
    names = [tree.relative(path if tree.is_folder(path) else stem_of(path)) for path in paths]
    rows = [spelled(name).split("/") for name in names]
    if not rows:
        return None
    [(depth, count)] = Counter(map(len, rows)).most_common(1)
    if depth == 1:
        return _flat(names) if count == len(rows) else None
    stills = [tree.relative(path) for _, listing in tree.walk(tree.root) for path in listing.images]
    regular = {path: row for path, row in zip(paths, rows, strict=True) if len(row) == depth}
    found = _misnamed(rows)
    if found is None or found.pattern is None:
        found = (_rearranged(regular, stills) if count >= MOST * len(rows) else None) or found
    if found and found.pattern:
        return Doubt(found.problem, found.pattern, _input_pattern(found.pattern, stills))
    return found


def _flat(names: Sequence[str]) -> Doubt | None:
    for separator in ("__", "_", "-"):
        texts = (f"{{model}}{separator}{{case}}.*", f"{{case}}{separator}{{model}}.*")
        if fitting := [(text, grid) for text in texts if _sharing(grid := _grid(text, names)) >= MOST]:
            text, _ = max(fitting, key=lambda each: (_swap_votes(_cases(each[1]), each[1]), -len(each[1])))
            return Doubt(
                "The videos lie in one folder, and their names seem to hold a model and a case.", text
            )
    return None


def _misnamed(rows: Sequence[list[str]]) -> Doubt | None:
    """Models that share hardly a case."""
    plain, suites = defaultdict(set), defaultdict(set)
    for model, *rest in (row for row in rows if len(row) > 1):
        plain[model].add("/".join(rest))
        suites[rest[0] if len(rest) > 1 else None].add(model)
    if len(plain) < 2 or (shared := _sharing(plain)) >= 0.5:
        return None
    names = ["/".join(row) for row in rows]
    counters = sum(bool(re.search(r"_0\d{4}_?$", name)) for name in names) >= MOST * len(names)
    # Where some are shared, the rest were more likely withheld than misnamed.
    candidates = _MISNAMED if not shared else _MISNAMED[:1] if counters else ()
    nested = all(len(row) > 2 for row in rows)
    for text in candidates:
        for form in (text, text.replace("{model}/", "{model}/{suite}/", 1))[: 1 + nested]:
            grid = _grid(form, names)
            # ComfyUI_00001, ComfyUI_00002: one name is left, and it is not a case.
            if _sharing(grid) >= 0.5 and (len(_cases(grid)) > 1 or len(names) == len(plain)):
                ending = "[_]" * any(name.endswith("_") for name in names)
                return Doubt("The models share hardly a case by name.", form.replace("[_]", ending))
    if not shared and any(len(models) > 1 for models in suites.values()):
        return Doubt("No two models share a case: their videos all bear different names.")
    return None


def _rearranged(paths: Mapping[str, list[str]], stills: Sequence[str]) -> Doubt | None:
    """Paths of one depth, whose folders or numbers mean something else."""
    rows = list(paths.values())
    *folders, stems = (list(column) for column in zip(*rows, strict=True))
    if len(folders) > 3:
        return None
    parents = Counter(tuple(row[:-1]) for row in rows)
    problems, leaf = [], _leaf(stems, parents, len(set(folders[-1]))) if len(folders) > 1 else None
    if leaf:
        problems.append("each case seems to have a folder of its own")
        levels, ending = folders, f"/{leaf}"
    elif repeats := _repeats(rows):
        stems, ending = repeats
        problems.append("the numbers that end the names seem to be seeds, which are not cases of their own")
        levels = [*folders, stems]
    else:
        levels, ending = [*folders, stems], ""
    if len(levels) > 3:
        return None
    roles = ["{model}", *["{suite}"] * (len(levels) - 2), "{case}"]
    tops = set(levels[0])
    has_inputs = len(levels) == 2 and _input_name(stills, depth=2, least=MOST * len(tops)) is not None
    votes = {place: _swap_votes(tops, set(levels[place])) for place in range(1, len(levels))}
    place = max(votes, key=votes.__getitem__)
    vote = votes[place] + has_inputs
    if len(levels) == 2 and -1 < vote < 1.5:
        vote += first_is_the_case(dict(zip(zip(*levels, strict=True), paths, strict=True)))
    if len(set(levels[place])) > 1 and vote >= 0.5:
        roles[0], roles[place] = roles[place], roles[0]
        problems.insert(0, f"the folders at the top seem to be {roles[0].strip('{}')}s, not models")
    if not problems:
        return None
    sentence = ", and ".join(problems)
    return Doubt(f"{sentence[0].upper()}{sentence[1:]}.", "/".join(roles) + ending + ".*")


def _leaf(stems: Sequence[str], parents: Counter[tuple[str, ...]], folders: int) -> str | None:
    """The pattern of the files' names, if those say nothing about the case."""
    distinct = set(stems)
    if all(map(_BARE_SEED.fullmatch, distinct)):
        return "{seed}"
    if max(parents.values()) == 1:
        if len(distinct) == 1 and (folders > 2 or _GENERIC.fullmatch(stems[0])):
            return literal(stems[0])
        return "*" if folders > 2 or all(map(_GENERIC.fullmatch, distinct)) else None
    numbered = {re.fullmatch(rf"(.*?)({SEED_NUMBER})|.*", stem) for stem in distinct}
    prefixes = {found and found[1] for found in numbered}
    if len(prefixes) == 1 and (prefix := prefixes.pop()) is not None and len(distinct) <= MAX_REPEATS:
        generic = not prefix or _GENERIC.fullmatch(prefix.rstrip("-_ "))
        if generic and folders > 2 and not any(re.search(r"(?<!\d)0\d{1,3}$", stem) for stem in distinct):
            return f"{literal(prefix)}{{seed}}"
    return None


def _repeats(rows: Sequence[list[str]]) -> tuple[list[str], str] | None:
    """The names without their numbers, and the pattern of those."""
    splits = [_REPEAT.fullmatch(row[-1]) for row in rows]
    bases = [split[1] if split else row[-1] for split, row in zip(splits, rows, strict=True)]
    numbered = [split for split in splits if split]
    groups = Counter((*row[:-1], base) for row, base in zip(rows, bases, strict=True))
    if not numbered or max(groups.values()) > MAX_REPEATS:
        return None
    [(separator, _)] = Counter(split[2] for split in numbered).most_common(1)
    if len(separator) == 1 and (
        len(set(bases)) < 2 or 2 * sum(size > 1 for size in groups.values()) < len(groups)
    ):
        return None
    ending = f"{separator}{{seed}}{'[_]' * any(split[4] for split in numbered)}"
    return bases, ending if len(numbered) == len(rows) else f"[{ending.replace('[_]', '')}]"


def _swap_votes(tops: Collection[str], others: Collection[str]) -> float:
    """From 0.5 up, the `others` are more likely the models than the `tops`."""

    def share(names: Collection[str], like: re.Pattern[str]) -> float:
        return fmean(bool(like.fullmatch(name)) for name in names)

    # There are usually far more cases than models.
    by_number = (len(tops) >= max(5, 2 * len(others))) - (len(others) >= 2 * len(tops))
    by_name = (
        share(others, _MODEL_LIKE)
        - share(tops, _MODEL_LIKE)
        + share(tops, _CASE_LIKE)
        - share(others, _CASE_LIKE)
    )
    return by_name + by_number / 2


def _input_name(stills: Iterable[str], depth: int, least: float) -> str | None:
    """An image name such as `original` that recurs in the folders at this depth."""
    names = Counter(stem_of(still).rpartition("/")[2] for still in stills if still.count("/") == depth - 1)
    return next(
        (name for name, count in names.most_common() if count >= least and _INPUT_LIKE.fullmatch(name)), None
    )


def _input_pattern(pattern: str, stills: Sequence[str]) -> str | None:
    folders = pattern.split("/")[:-1]
    if "{case}" in folders:
        for depth in range(folders.index("{case}") + 1, len(folders) + 1):
            if name := _input_name(stills, depth + 1, least=1):
                return "/".join([*folders[:depth], f"{literal(name)}.*"]).replace("{model}", "*")
    tops = {still.partition("/")[0] for still in stills if still.count("/") == 1}
    return next((f"{literal(top)}/{{case}}.*" for top in sorted(tops) if _INPUT_LIKE.fullmatch(top)), None)


def _grid(text: str, names: Sequence[str]) -> dict[str, set[str]]:
    """Each model's cases under a pattern. Empty unless most names match it."""
    pattern, grid = Pattern(text), defaultdict(set)
    matches = [fields for name in names if (fields := pattern.match(f"{name}.mp4"))]
    for fields in matches if len(matches) >= MOST * len(names) else ():
        grid[fields["model"]].add(
            f"{fields['suite']}/{fields['case']}" if "suite" in fields else fields["case"]
        )
    return grid


def _cases(grid: dict[str, set[str]]) -> set[str]:
    return set().union(*grid.values())


def _sharing(grid: dict[str, set[str]]) -> float:
    """The share of the cases that more than one model has."""
    holders = Counter(case for cases in grid.values() for case in cases)
    return fmean(count > 1 for count in holders.values()) if holders else 0.0
