"""videos → evidence → raw → calibrated. Every asset skips what is current, so any backfill is safe."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from metric_impl.errors import Unscored
from metric_impl.files import fingerprint
from metric_impl.recipe import Recipe
from metric_impl.registry import Registry
from worldatlas_assets.catalog import Partition
from worldatlas_assets.execution.pipeline import Pipeline
from worldatlas_assets.orchestration import checks
from worldatlas_assets.orchestration.partitions import MODEL_BY_SUITE, from_key
from worldatlas_assets.planning.planner import CellState
from worldatlas_assets.store.parts import Cell, Receipt

VIDEOS = dg.AssetKey("videos")
EMPTY = "The protocol has no such model, suite and metric."

Result = dg.MaterializeResult[None]


def key(layer: str, name: str) -> dg.AssetKey:
    # The lineage graph shows only the last part.
    return dg.AssetKey([layer, f"{name}_raw" if layer == "raw" else name])


@dg.asset(key=VIDEOS, partitions_def=MODEL_BY_SUITE, code_version="1")
def videos(context: dg.AssetExecutionContext, pipeline: dg.ResourceParam[Pipeline]) -> Result:
    """One model's videos for one suite, matched to the cases and their masks, and hashed."""
    catalog, partition = pipeline.planner.catalog, from_key(context.partition_key)
    if partition not in catalog.partitions:
        return dg.MaterializeResult(metadata={"empty": EMPTY})
    entries = catalog.entries(partition)
    stages = pipeline.planner.registry.stages_of(pipeline.planner.protocol.metrics)
    without = [
        {"case": e.case.sample_id, "why": str(e.video)} for e in entries if isinstance(e.video, Unscored)
    ]
    return dg.MaterializeResult(
        data_version=dg.DataVersion(
            fingerprint([pipeline.planner.keys.digest(partition, stage) for stage in stages])
        ),
        metadata={
            "cases": len(entries),
            "videos": len(entries) - len(without),
            "without_video": checks.table(without),
        },
    )


def evidence_assets(recipe: Recipe, video_pass: str, stages: Sequence[str]) -> dg.AssetsDefinition:
    """One step for the stages that share a decode."""
    registry = recipe.registry
    specs = [
        dg.AssetSpec(
            key("evidence", stage),
            deps=[VIDEOS, *(key("evidence", upstream) for upstream in recipe.registry.stages[stage].needs)],
            description=f"{registry.stages[stage].description} One record per video.",
            code_version=recipe.stage_fingerprints[stage],
            metadata={"decided_by": recipe.stage_deciders(stage)},
            partitions_def=MODEL_BY_SUITE,
            skippable=True,
        )
        for stage in stages
    ]

    @dg.multi_asset(name=f"{video_pass}_evidence", specs=specs, can_subset=True)
    def measure(context: dg.AssetExecutionContext, pipeline: dg.ResourceParam[Pipeline]) -> Iterator[Result]:
        planner, partition = pipeline.planner, from_key(context.partition_key)
        started, before = time.perf_counter(), pipeline.computed
        selected = [stage for stage in stages if key("evidence", stage) in context.selected_asset_keys]
        cells = _cells(pipeline, partition)
        open_stages = planner.registry.stages_of(
            cell.metric for cell in cells if planner.state(cell).needs_raw
        )
        outcomes = pipeline.measure(
            partition, [stage for stage in selected if stage in open_stages], retry=True
        )
        for stage in selected:
            counts = Counter(
                o.status if isinstance(o, Unscored) else "measured" for o in outcomes.get(stage, [])
            )
            inputs = planner.keys.digest(partition, stage) if cells else None
            yield dg.MaterializeResult(
                asset_key=key("evidence", stage),
                data_version=dg.DataVersion(fingerprint(planner.recipe.stage_fingerprints[stage], inputs)),
                metadata={
                    **{str(status): count for status, count in counts.items()},
                    "computed_in_step": pipeline.computed - before,
                    "seconds": round(time.perf_counter() - started, 3),
                },
            )

    return measure


def raw_asset(recipe: Recipe, metric: str) -> dg.AssetsDefinition:
    about = recipe.registry.metrics[metric]

    @dg.asset(
        key=key("raw", metric),
        deps=[key("evidence", recipe.registry.metrics[metric].stage)],
        description=f"One row per case, in {about.unit}. {about.summary}",
        code_version=recipe.raw_fingerprints[metric],
        check_specs=checks.raw_specs(key("raw", metric)),
        partitions_def=MODEL_BY_SUITE,
        kinds={"parquet"},
    )
    def raw(context: dg.AssetExecutionContext, pipeline: dg.ResourceParam[Pipeline]) -> Iterator[Result]:
        started = time.perf_counter()
        receipts = [pipeline.raw(cell) for cell in _cells(pipeline, from_key(context.partition_key), metric)]
        columns = ["sample_id", "status", "reason", "raw"]
        rows = [row for r in receipts for row in pipeline.planner.parts.read(r.part, columns).to_pylist()]
        yield _materialized(
            receipts, started, check_results=list(checks.raw_results(recipe.registry.metrics[metric], rows))
        )

    return raw


def calibrated_asset(recipe: Recipe, metric: str) -> dg.AssetsDefinition:
    about = recipe.registry.metrics[metric]

    @dg.asset(
        key=key("calibrated", metric),
        deps=[key("raw", metric)],
        description=f"One row per case: {about.title} on a scale from 0 to 1; higher is better.",
        code_version=recipe.fingerprints[metric],
        metadata={"calibration": recipe.protocol.metrics[metric].calibration.model_dump()},
        partitions_def=MODEL_BY_SUITE,
        backfill_policy=dg.BackfillPolicy.single_run(),
        kinds={"parquet"},
    )
    def calibrated(context: dg.AssetExecutionContext, pipeline: dg.ResourceParam[Pipeline]) -> Result:
        started = time.perf_counter()
        cells = [cell for name in context.partition_keys for cell in _cells(pipeline, from_key(name), metric)]
        return _materialized([pipeline.calibrated(cell) for cell in cells], started)

    return calibrated


def selection(registry: Registry, states: Sequence[CellState]) -> list[dg.AssetKey]:
    """The assets that bring one partition's cells up to date."""
    metrics = [state.cell.metric for state in states if state.needs_raw]
    return [
        *([VIDEOS] if metrics else []),
        *(key("evidence", stage) for stage in registry.stages_of(metrics)),
        *(key("raw", metric) for metric in metrics),
        *(key("calibrated", state.cell.metric) for state in states if state.needs_run),
    ]


def _cells(pipeline: Pipeline, partition: Partition, metric: str | None = None) -> list[Cell]:
    """Dagster's keys are a full cross product, and may outlive their model."""
    planner = pipeline.planner
    metrics = planner.protocol.metrics_of(partition.suite) if partition in planner.catalog.partitions else []
    return [Cell(*partition, name) for name in metrics if metric in (None, name)]


def _materialized(receipts: Sequence[Receipt], started: float, **extra: Any) -> Result:
    metadata: dict[str, Any] = (
        {"empty": EMPTY} if not receipts else sum((Counter(r.counts) for r in receipts), Counter())
    )
    metadata = {**metadata, "seconds": round(time.perf_counter() - started, 3)}
    if len(receipts) == 1:
        metadata["mean"] = receipts[0].mean
    version = dg.DataVersion(fingerprint(*(receipt.part for receipt in receipts)))
    return dg.MaterializeResult(data_version=version, metadata=metadata, **extra)
