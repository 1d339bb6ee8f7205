"""Brings a revision of format 2 to format 3, which has a row for each video that was owed."""

from collections import defaultdict
from typing import Any

from worldatlas_assets.store import FORMAT_VERSION, rows
from worldatlas_assets.store.counting import counted
from worldatlas_assets.store.imports import excuses, hold_to_list
from worldatlas_assets.store.parts import PartStore
from worldatlas_assets.store.revisions import Revision


def upgrade(parts: PartStore, revision: Revision) -> None:
    """It can be repeated, and is for as long as some of the revision's parts are lost."""
    whole = all(parts.intact(part) for _, part in revision.parts())
    cases = defaultdict[str, dict[str, dict[str, Any]]](dict)
    for case in parts.read(revision.cases).to_pylist() if parts.intact(revision.cases) else ():
        cases[case["suite"]][case["sample_id"]] = case
    held = [(cell, cell.part) for cell in revision.cells if cell.part and parts.intact(cell.part)]
    # Format 1 did not list the cases of past revisions, and may know only how many there were.
    for cell, part in held:
        for name in set(parts.read(part, ["sample_id"])[0].to_pylist()) - cases[cell.suite].keys():
            cases[cell.suite][name] = {"suite": cell.suite, "sample_id": name, "seeds": 1}
    for cell in revision.cells:
        for name in (f"unnamed {n + 1}" for n in range(len(cases[cell.suite]), cell.cases)):
            cases[cell.suite][name] = {"suite": cell.suite, "sample_id": name, "seeds": 1}
    if revision.imported:
        for suite, listed in cases.items():
            for name, metrics in excuses(parts, revision, suite).items():
                listed[name]["excused"] = metrics
    revision.cases = parts.put(rows.case_table(case for listed in cases.values() for case in listed.values()))
    if revision.imported:
        hold_to_list(parts, revision)
    else:
        for cell, part in (each for each in held if each[0].model not in revision.references):
            owed = {name: case["seeds"] for name, case in cases[cell.suite].items()}
            names = rows.conformed(parts.read(part, ["sample_id", "seed"]), rows.SCORES)
            if rows.with_missing(names, owed) is not names:
                cell.part = parts.put(rows.with_missing(parts.read(part), owed))
    revision.counted = counted(parts, revision, {})
    revision.format = FORMAT_VERSION if whole else revision.format
