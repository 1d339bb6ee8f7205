"""The columns of the three kinds of part, named after the database's tables that hold their rows."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping

import pyarrow as pa

from metric_impl.errors import Status
from metric_impl.measuring import RawScore
from worldatlas_assets.catalog.owing import NO_VIDEO, Seed, absent_seeds, too_few

TEXT, WHOLE = pa.string(), pa.int32()
FORMAT = {"width": WHOLE, "height": WHOLE, "frames": WHOLE, "fps": pa.float64()}
STRATA = ("style", "motion_category", "environment", "scene")

SCORES = pa.schema(
    dict.fromkeys(("sample_id", "seed", "status", "reason", "message"), TEXT)
    # The format is also in details; it stands apart so that nobody need parse them.
    | {"raw": pa.float64(), "flags": pa.list_(TEXT), "details": TEXT, **FORMAT}
)
CASES = pa.schema(
    dict.fromkeys(
        ("suite", "sample_id", "input_path", "input_sha256", "prompt", "prompt_source", *STRATA), TEXT
    )
    | {"mask_path": TEXT, "seeds": WHOLE, "excused": pa.list_(TEXT)}
)
VIDEOS = pa.schema(dict.fromkeys(("sample_id", "seed", "path", "sha256", "evidence"), TEXT) | FORMAT)
SCHEMAS = {"history_rows": SCORES, "case_rows": CASES, "video_rows": VIDEOS}

ScoreRow = tuple[str, str | None, RawScore]
"""A case, a seed and its score."""


def score_table(scores: Iterable[ScoreRow]) -> pa.Table:
    rows = [
        {
            **score.details.get("video", {}),
            **vars(score),
            "sample_id": sample_id,
            "seed": seed,
            "details": json.dumps(score.details, separators=(",", ":"), allow_nan=False),
        }
        for sample_id, seed, score in scores
    ]
    return pa.Table.from_pylist(rows, SCORES)


def with_missing(scores: pa.Table, owed: Mapping[str, int]) -> pa.Table:
    """With a row for each video that is owed and has none."""
    held = defaultdict[str, set[Seed]](set)
    for case, seed in zip(scores["sample_id"].to_pylist(), scores["seed"].to_pylist(), strict=True):
        held[case].add(seed)
    missing = [
        (case, seed, RawScore(Status.MISSING, NO_VIDEO, too_few(len(held[case]), count).message))
        for case, count in owed.items()
        for seed in absent_seeds(count, held[case])
    ]
    return pa.concat_tables([scores, score_table(missing)]).sort_by("sample_id") if missing else scores


def case_table(cases: Iterable[Mapping[str, object]]) -> pa.Table:
    return pa.Table.from_pylist([{"seeds": 1, **case} for case in cases], CASES)


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """With exactly the schema's columns. Those that it lacks are null."""
    columns = (table[name] if name in table.column_names else pa.nulls(len(table)) for name in schema.names)
    return pa.table(list(columns), names=schema.names).cast(schema).combine_chunks()
