"""Publishes plain lists as revisions, through the real store."""

import json
from datetime import datetime, timedelta

import pyarrow as pa

from metric_impl.calibration import Calibration
from metric_impl.metrics.base import Metric
from metric_impl.registry import load_registry
from worldatlas_assets.publishing.building import publishing
from worldatlas_assets.publishing.database import read_results
from worldatlas_assets.rankings import Scope, load_grid, standings
from worldatlas_assets.store import rows
from worldatlas_assets.store.counting import counted
from worldatlas_assets.store.parts import PartStore
from worldatlas_assets.store.revisions import Revision, RevisionCell, RevisionMetric, RevisionVideos

SUITE = "image_dynamic"
STALE = "stale"
NOT_APPLICABLE = ("weights_unavailable", "masks_manually_deleted", "image_prediction", "single_window")
AS_IT_IS = Calibration(anchors=[0.0, 1.0], scores=[0.0, 1.0])


def outcome(value):
    """A number, a status, one of `NOT_APPLICABLE`, or a dictionary of a row's columns."""
    if isinstance(value, dict):
        return {"status": "scored"} | value
    if not isinstance(value, str):
        return {"status": "scored", "raw": value}
    status = "not_applicable" if value in NOT_APPLICABLE else value
    return {"status": status, "reason": value, "message": f"It is {value}."}


def revision(
    scores,
    name="preview-1",
    suite=SUITE,
    imported=False,
    official=False,
    parameters=None,
    references=(),
    sample=None,
    cases=(),
    videos=(),
    pairs=(),
):
    """`scores` is {model: {metric: STALE, or a list of each case's outcome, or a tuple of its seeds'}}.

    None is no video. A case that only reference rows have is owed by nobody.
    """
    return locals()


def build(folder, *revisions, cases=(), videos=(), pairs=(), synthetic=False):
    """The last revision is the current one, unless it is imported. Entries of one name are its suites."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "worldatlas.toml").touch()
    if synthetic:
        (folder / "worldatlas.toml").write_text("synthetic = true\n")
    parts, names = PartStore(folder), list(dict.fromkeys(entry["name"] for entry in revisions))
    with publishing(folder, retired=Everything()) as store:
        for earlier in store.all():
            store.path(earlier.revision).unlink()
        for turn, name in enumerate(names):
            entries = [entry for entry in revisions if entry["name"] == name]
            own = {
                key: [{"suite": entry["suite"]} | row for entry in entries for row in entry[key]]
                for key in ("cases", "videos", "pairs")
            }
            stored, last = stored_revision(parts, entries, turn, [*cases, *own["cases"]]), name == names[-1]
            stored.videos = stored_videos(parts, [*own["videos"], *(videos if last else ())])
            stored.pairs = list(map(stored_pair, [*own["pairs"], *(pairs if last else ())]))
            stored.counted = counted(parts, stored, {})
            store.save(stored)
    return folder


def grid_of(folder, scores, **options):
    with read_results(build(folder, revision(scores, **options))) as connection:
        return load_grid(connection, "preview-1", SUITE)


def board(grid, metric, **scope):
    return {row.model: row for row in standings(grid, Scope(**scope)) if row.metric == metric}


class Everything:
    def __contains__(self, name):
        return True


def stored_revision(parts, entries, turn, strata):
    first, cells, cases, tables = entries[0], [], {}, []
    for entry in entries:
        suite = entry["suite"]
        listed = [(model, *cell) for model, cells in entry["scores"].items() for cell in cells.items()]
        count = max((len(values) for *_, values in listed if values != STALE), default=3)
        for model, metric, values in listed:
            table = []
            for index, value in enumerate([] if values == STALE else values):
                seeds = dict(enumerate(value)) if isinstance(value, tuple) else {None: value}
                case = {"suite": suite, "sample_id": f"case{index:04}"}
                owed = cases.setdefault(tuple(case.values()), case | {"seeds": 0})
                if model not in first["references"]:
                    owed["seeds"] = max(owed["seeds"], len(seeds))
                for seed, each in seeds.items():
                    if each is None:
                        continue
                    table.append(
                        case | {"seed": seed if seed is None else str(seed), "details": "{}"} | outcome(each)
                    )
            cell = RevisionCell(
                model=model, suite=suite, metric=metric, cases=count, part=None, why="It is new."
            )
            cells.append(cell)
            tables += [(cell, table)] * (values != STALE)
        for index in range(count):
            case = {"suite": suite, "sample_id": f"case{index:04}"}
            cases.setdefault(tuple(case.values()), case | {"seeds": 1})
    for cell, table in tables:
        owed = {name: case["seeds"] for (suite, name), case in cases.items() if suite == cell.suite}
        whole = rows.with_missing(
            pa.Table.from_pylist(table, rows.SCORES), {} if cell.model in first["references"] else owed
        )
        cell.part, cell.why = parts.put(whole), None
    for case in ({"suite": SUITE} | case for case in strata):
        cases.get((case["suite"], case["sample_id"]), {}).update(case)
    published_at = datetime(2027, 1, 1) + timedelta(turn)
    return Revision(
        revision=first["name"],
        protocol=first["name"].split("-")[0],
        imported=first["imported"],
        turn=turn,
        sample=first["sample"],
        unofficial_because=None if first["official"] else "The protocol is a preview.",
        first_published_at=published_at,
        last_published_at=published_at,
        parameters=first["parameters"] or {},
        weights={},
        metrics={cell.metric: stored_metric(cell.metric, first["official"]) for cell in cells},
        cells=cells,
        cases=parts.put(rows.case_table(cases.values())),
        references=first["references"],
    )


def stored_metric(name, official):
    metric = load_registry().metrics.get(name) or Metric(name, name, "flow", None, "", "")
    dimension = metric.dimension or ("action_control" if name == "motion_accuracy" else "physics")
    own = metric.dimension is not None
    values = {"dimension": dimension, "in_overall": not own, "official": official and not own}
    return RevisionMetric.of(metric, **values, calibration=AS_IT_IS, fingerprint=name, deciders={})


def stored_videos(parts, videos):
    groups = {}
    for video in videos:
        groups.setdefault((video["model"], video.get("suite", SUITE)), []).append(
            {"path": "video.mp4"} | video
        )
    return [
        RevisionVideos(model=model, suite=suite, part=parts.put(pa.Table.from_pylist(listed, rows.VIDEOS)))
        for (model, suite), listed in groups.items()
    ]


def stored_pair(row):
    verification = json.loads(row.get("verification") or "{}")
    sides = {
        side: {key: row.get(f"{side}_{key}") for key in ("model", "seed", "raw", "normalized")}
        | {"verification": verification.get(side)}
        for side in ("high", "low")
    }
    return {"suite": SUITE, "official": False, "position": 1, "gap": None} | row | sides
