"""Cases from the names of the videos, without the strays among them."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from unicodedata import normalize

from metric_impl.errors import printable
from worldatlas_assets.catalog.layouts import Clip, Files
from worldatlas_assets.catalog.tree import without_twins

DEFAULT_SUITE = "default"
SHOWN = 3

Name = tuple[str, str]
"""A suite and a case."""

_DIGITS, _WORDS = re.compile(r"\d+"), re.compile(r"[^\W\d_]+")
_COMPILATION = re.compile(
    r"collage|combined|compar(e|isons?)|concat\w*|grids?|merged|montage|sidebyside|teaser"
)
_SCRATCH = re.compile(
    r"all|backup|bak|copy|debug|final|old|out(put)?|previews?|te?mp|test|untitled|videos?|x"
)
_COPY_ENDING = re.compile(
    r"(\s*\(\d+\)|(^|[-_ .]+)(backups?|bak|copy( \d+)?|old|previews?|te?mp))$", re.IGNORECASE
)
# Without a hint in the name, one case in six at most is suspected of being a stray.
_SHARED_PER_SUSPECT = 5


@dataclass
class NamedCases:
    cases: dict[Name, list[str]] = field(default_factory=dict)
    """In order, each with the models that have it."""
    strays: dict[Name, list[str]] = field(default_factory=dict)
    doubtful: list[Name] = field(default_factory=list)
    """Among `cases`: of two models one has it, and nothing tells whether the other owes it."""
    outsiders: list[str] = field(default_factory=list)
    """Models that share no case with the others, who do among themselves."""

    def doubt(self) -> str:
        lone = some([f"{case} ({self.cases[suite, case][0]})" for suite, case in self.doubtful])
        return f"One model alone has {lone}. If that is a case, the other owes it; if not, move it away."

    def is_owed(self, name: Name) -> bool:
        """An outsider's cases would cost everybody else their rank."""
        return not self.outsiders or not set(self.cases[name]) <= set(self.outsiders)


def some(names: Collection[str]) -> str:
    more = f" and {len(names) - SHOWN:,} more" if len(names) > SHOWN else ""
    return printable(", ".join(list(names)[:SHOWN])) + more


def name_of(clip: Clip) -> Name:
    return normalize("NFC", clip.suite or DEFAULT_SUITE), normalize("NFC", clip.case)


def name_cases(
    models: Mapping[str, Files], references: Collection[str], keep_strays: bool = False
) -> NamedCases:
    """A withheld video and a stray one leave the same counts, so it is mostly their names that decide."""
    holders: dict[Name, list[str]] = {}
    for files in models.values():
        kept = set(without_twins([clip.path for clip in files.clips()]))
        for clip in files.clips():
            if clip.path in kept:
                holders[name_of(clip)] = []
    suites: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for (suite, case), names in holders.items():
        # A still in a video's place is no stray: its model knew of the case.
        names += (name for name, files in models.items() if _has(files, suite, case))
        suites[suite][case] = set(names)
    named = NamedCases(dict(sorted(holders.items())))
    sharing = {name for names in holders.values() if len(names) > 1 for name in names}
    shared = sum(len(names) > 1 for names in holders.values())
    for suite, cases in suites.items():
        entered = set().union(*cases.values()).difference(references)
        if len(entered & sharing) > 1:
            named.outsiders += sorted(entered - sharing - set(named.outsiders))
            strays = _strays(cases, entered & sharing)
        else:
            strays = _strays_apart(suite, cases, shared) if entered and entered <= sharing else {}
        for case, sure in () if keep_strays else strays.items():
            if sure:
                named.strays[suite, case] = named.cases.pop((suite, case))
            else:
                named.doubtful.append((suite, case))
    return named


def _strays_apart(suite: str, cases: dict[str, set[str]], shared_elsewhere: int) -> dict[str, bool]:
    """In a suite that one model has to itself, and would lead."""
    left_over = _COMPILATION.fullmatch(suite.lower()) or _COPY_ENDING.search(suite)
    loose = suite == DEFAULT_SUITE and 2 * len(cases) <= shared_elsewhere
    lone = (case for case, holders in cases.items() if len(holders) == 1)
    return {case: True for case in lone if left_over or loose or _is_by_product(case, cases)}


def _strays(cases: dict[str, set[str]], models: set[str]) -> dict[str, bool]:
    """Each with whether it surely is one."""
    shared = [case for case, holders in cases.items() if 2 * len(holders & models) > len(models)]
    rare = [case for case, holders in cases.items() if holders <= models and 2 * len(holders) <= len(models)]
    shapes = set(map(_shape, shared))
    numbered = 2 * len(shapes) <= len(shared)
    outlines = {_WORDS.sub("a", shape) for shape in shapes}
    odd = [case for case in rare if _shape(case) not in shapes] if shared else []
    few = len(odd) <= max(1, len(shared) // 2)
    strays = {}
    for case in odd:
        unlike = numbered and _WORDS.sub("a", _shape(case)) not in outlines
        alone = len(cases[case]) == 1 and len(models) > 2 and len(shared) > 1
        if _is_by_product(case, cases) or (few and (unlike or alone)):
            strays[case] = True
        elif len(models) == 2 and len(odd) * _SHARED_PER_SUSPECT <= len(shared):
            strays[case] = False
    return strays


def _is_by_product(name: str, cases: Collection[str]) -> bool:
    words = _WORDS.findall(name.lower())
    if (original := _COPY_ENDING.sub("", name)) != name and original in cases:
        return True
    # A prompt may hold any word, so only a short name is judged by one.
    return 0 < len(words) <= 3 and (
        any(map(_COMPILATION.fullmatch, words)) or all(map(_SCRATCH.fullmatch, words))
    )


def _shape(name: str) -> str:
    return _DIGITS.sub("0", name)


def _has(files: Files, suite: str, case: str) -> bool:
    try:
        return bool(files.at(suite, case) or (suite == DEFAULT_SUITE and files.at(None, case)))
    except OSError:
        return False
