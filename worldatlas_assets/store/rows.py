"""The columns of a part."""

import json
from collections.abc import Iterable

import pyarrow as pa

from metric_impl.calibration import Calibration
from metric_impl.scoring import RawScore

RAW = pa.schema(
    {
        "sample_id": pa.string(),
        "status": pa.string(),
        "reason": pa.string(),
        "message": pa.string(),
        "raw": pa.float64(),
        "details": pa.string(),
        # Also in details; apart, so that publishing need not parse them.
        "width": pa.int32(),
        "height": pa.int32(),
        "frames": pa.int32(),
        "fps": pa.float64(),
    }
)


def raw_table(scores: Iterable[tuple[str, RawScore]]) -> pa.Table:
    rows = [
        {
            **score.details.get("video", {}),
            **vars(score),
            "sample_id": sample_id,
            "details": json.dumps(score.details, separators=(",", ":"), allow_nan=False),
        }
        for sample_id, score in scores
    ]
    return pa.Table.from_pylist(rows, RAW)


def calibrate(raw: pa.Table, calibration: Calibration, fingerprint: str) -> pa.Table:
    normalized = [None if value is None else calibration.normalize(value) for value in raw["raw"].to_pylist()]
    table = raw.append_column("normalized", pa.array(normalized, pa.float64()))
    return table.append_column("fingerprint", pa.repeat(fingerprint, len(raw)))
