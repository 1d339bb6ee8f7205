"""The cases of `run --sample N`."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from worldatlas_assets.catalog.manifest import Case

STRATA = ("style", "motion_category")


def sampling_order(cases: Sequence[Case], strata: Sequence[str] = STRATA) -> list[Case]:
    """An order in which every beginning holds the strata in proportion. It depends on no model and no N."""
    if not strata:
        return sorted(cases, key=_lot)
    groups = defaultdict(list)
    for case in cases:
        groups[getattr(case, strata[0])].append(case)
    places = [
        ((place + 0.5) / len(group), _lot(case), case)
        for group in groups.values()
        for place, case in enumerate(sampling_order(group, strata[1:]))
    ]
    return [case for *_, case in sorted(places, key=lambda each: each[:2])]


def _lot(case: Case) -> bytes:
    return hashlib.sha256(case.sample_id.encode()).digest()
