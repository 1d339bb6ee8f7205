"""videos → evidence → raw → calibrated. Every asset skips what is current, so any backfill is safe."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import dagster as dg

from metric_impl.calibration import Calibration
from metric_impl.errors import CannotRun, Unscored
from metric_impl.files import fingerprint
from metric_impl.recipe import Recipe
from metric_impl.registry import Registry
from worldatlas_assets.catalog import Partition
from worldatlas_assets.catalog.predictions import Prediction
from worldatlas_assets.orchestration import checks
from worldatlas_assets.orchestration.metadata import SCORE_COLUMNS, describe_partitions, partition_link, table
from worldatlas_assets.orchestration.partitions import MODEL_BY_SUITE, from_key
from worldatlas_assets.orchestration.resources import DEVICE_POOL, Session
from worldatlas_assets.planning.planner import CellState, Planner
from worldatlas_assets.store.parts import Cell, Receipt

VIDEOS = dg.AssetKey("videos")
EMPTY = {"empty": "The protocol has no such model, suite and metric."}
ROWS = "dagster/partition_row_count"

Result = dg.MaterializeResult[Any]


def key(layer: str, name: str) -> dg.AssetKey:
    return dg.AssetKey([layer, name])


@dg.multi_asset(
    specs=[
        dg.AssetSpec(
            VIDEOS,
            description="One model's videos for one suite, matched to the cases and their masks, and hashed.",
            group_name="inputs",
            code_version="1",
            partitions_def=MODEL_BY_SUITE,
        )
    ]
)
def find_videos(context: dg.AssetExecutionContext, scoring: dg.ResourceParam[Session]) -> Iterator[Result]:
    with scoring.step(context.log) as pipeline:
        planner, partition = pipeline.planner, from_key(context.partition_key)
        if partition not in planner.catalog.partitions:
            yield dg.MaterializeResult(metadata=EMPTY)
            return
        files, without = [], []
        for entry in planner.catalog.entries(partition):
            row = {"case": entry.case.sample_id, "seed": entry.seed}
            if isinstance(entry.video, Prediction):
                files.append(row | {"file": entry.video.path, "sha256": entry.video.sha256[:12]})
            else:
                without.append(row | {"why": str(entry.video)})
        stages = planner.registry.stages_of(planner.protocol.metrics)
        yield dg.MaterializeResult(
            data_version=dg.DataVersion(fingerprint([planner.keys.digest(partition, s) for s in stages])),
            metadata={
                ROWS: len(files),
                "cases": len(planner.catalog.suites[partition.suite]),
                "videos": len(files),
                "files": table(files),
                "without_video": table(without),
                **partition_link(planner, partition),
            },
        )


def evidence_assets(recipe: Recipe) -> dg.AssetsDefinition:
    """One step for all stages, so that a worker decodes a video once."""
    registry = recipe.registry
    stages = registry.stages_of(recipe.protocol.metrics)
    specs = [
        dg.AssetSpec(
            key("evidence", stage),
            deps=[VIDEOS, *(key("evidence", upstream) for upstream in registry.stages[stage].needs)],
            description=f"{registry.stages[stage].description} One record per video.",
            group_name="evidence",
            code_version=recipe.stage_fingerprints[stage],
            metadata={"decided_by": recipe.stage_deciders(stage)},
            partitions_def=MODEL_BY_SUITE,
            skippable=True,
        )
        for stage in stages
    ]

    @dg.multi_asset(specs=specs, can_subset=True, pool=DEVICE_POOL)
    def measure_videos(
        context: dg.AssetExecutionContext, scoring: dg.ResourceParam[Session]
    ) -> Iterator[Result]:
        with scoring.step(context.log) as pipeline:
            planner, partition = pipeline.planner, from_key(context.partition_key)
            selected = [stage for stage in stages if key("evidence", stage) in context.selected_asset_keys]
            states = planner.plan(_cells(planner, partition))
            wanted = [stage for stage in open_stages(planner.registry, states) if stage in selected]
            if not pipeline.progress.total:
                work = planner.workload(states).to_compute
                pipeline.progress.expect(
                    {name: work[name] for name in planner.registry.work(wanted) & {*work}}
                )
            with pipeline.progress.telling(context.log.info):
                outcomes = pipeline.measure(partition, wanted, retry=True) if wanted else {}
            for stage in selected:
                counts = Counter(
                    str(o.status) if isinstance(o, Unscored) else "measured" for o in outcomes.get(stage, [])
                )
                inputs = planner.keys.digest(partition, stage) if states else None
                about = {ROWS: len(planner.catalog.entries(partition)), **counts} if states else {}
                yield dg.MaterializeResult(
                    asset_key=key("evidence", stage),
                    data_version=dg.DataVersion(
                        fingerprint(planner.recipe.stage_fingerprints[stage], inputs)
                    ),
                    metadata=about | partition_link(planner, partition) if states else EMPTY,
                )

    return measure_videos


def raw_assets(recipe: Recipe) -> dg.AssetsDefinition:
    metrics = {name: recipe.registry.metrics[name] for name in recipe.protocol.metrics}
    specs = [
        dg.AssetSpec(
            key("raw", name),
            deps=[key("evidence", metric.stage)],
            description=f"One row per case and seed, in {metric.unit}. {metric.summary}",
            group_name="raw_scores",
            code_version=recipe.raw_fingerprints[name],
            metadata={"dagster/column_schema": dg.TableSchema(SCORE_COLUMNS)},
            partitions_def=MODEL_BY_SUITE,
            kinds={"parquet"},
            skippable=True,
        )
        for name, metric in metrics.items()
    ]
    check_specs = [check for spec in specs for check in checks.partition_specs(spec.key)]

    @dg.multi_asset(specs=specs, check_specs=check_specs, can_subset=True)
    def score_videos(
        context: dg.AssetExecutionContext, scoring: dg.ResourceParam[Session]
    ) -> Iterator[Result | dg.AssetCheckResult]:
        with scoring.step(context.log) as pipeline:
            planner, partition = pipeline.planner, from_key(context.partition_key)
            for name, metric in metrics.items():
                asset = key("raw", name)
                asked = {
                    check.name for check in context.selected_asset_check_keys if check.asset_key == asset
                }
                if asset not in context.selected_asset_keys and not asked:
                    continue
                receipt = next(map(pipeline.raw, _cells(planner, partition, name)), None)
                if asset in context.selected_asset_keys:
                    about = _about(planner, partition, receipt)
                    yield dg.MaterializeResult(
                        asset_key=asset, data_version=_version([receipt]), metadata=about
                    )
                results = checks.partition_results(asset, metric, planner, partition, receipt)
                yield from (result for result in results if result.check_name in asked)

    return score_videos


def calibrated_assets(recipe: Recipe) -> dg.AssetsDefinition:
    """They store nothing: SQL calibrates the raw values as it reads them."""
    columns = dg.TableSchema([*SCORE_COLUMNS, dg.TableColumn("normalized", "double")])
    specs = [
        dg.AssetSpec(
            key("calibrated", name),
            deps=[key("raw", name)],
            description=f"One row per case and seed: {recipe.registry.metrics[name].title} on a scale from 0 "
            "to 1; the higher ranks first.",
            group_name="calibrated_scores",
            code_version=recipe.fingerprints[name],
            metadata={"calibration": entry.calibration.model_dump(), "dagster/column_schema": columns},
            partitions_def=MODEL_BY_SUITE,
            skippable=True,
        )
        for name, entry in recipe.protocol.metrics.items()
    ]

    @dg.multi_asset(specs=specs, can_subset=True, backfill_policy=dg.BackfillPolicy.single_run())
    def calibrate_scores(
        context: dg.AssetExecutionContext, scoring: dg.ResourceParam[Session]
    ) -> Iterator[Result]:
        with scoring.step(context.log) as pipeline:
            planner, names = pipeline.planner, context.partition_keys
            for asset in sorted(context.selected_asset_keys):
                receipts, about, metric = [], {}, asset.path[-1]
                for name in names:
                    cells = _cells(planner, partition := from_key(name), metric)
                    receipts.append(receipt := planner.state(cells[0]).raw if cells else None)
                    if cells and not receipt:
                        raise CannotRun(f"The raw {metric} of {partition} is stale. Materialize that first.")
                    entry = planner.protocol.metrics.get(metric)
                    about[name] = _about(planner, partition, receipt, entry.calibration if entry else None)
                describe_partitions(context, asset, about)
                version = _version(receipts, planner.recipe.fingerprints.get(metric))
                yield dg.MaterializeResult(asset_key=asset, data_version=version)

    return calibrate_scores


def open_stages(registry: Registry, states: Sequence[CellState]) -> list[str]:
    return registry.stages_of(state.cell.metric for state in states if state.needs_raw)


def selection(registry: Registry, states: Sequence[CellState]) -> list[dg.AssetKey]:
    """The assets that bring one partition's cells up to date."""
    stages = open_stages(registry, states)
    return [
        *([VIDEOS] if stages else []),
        *(key("evidence", stage) for stage in stages),
        *(key("raw", state.cell.metric) for state in states if state.needs_raw),
        *(key("calibrated", state.cell.metric) for state in states if state.needs_run),
    ]


def _cells(planner: Planner, partition: Partition, metric: str | None = None) -> list[Cell]:
    """Dagster's keys are a full cross product, and may outlive their model."""
    metrics = planner.protocol.metrics_of(partition.suite) if partition in planner.catalog.partitions else []
    return [Cell(*partition, name) for name in metrics if metric in (None, name)]


def _about(
    planner: Planner, partition: Partition, receipt: Receipt | None, calibration: Calibration | None = None
) -> dict[str, Any]:
    if receipt is None:
        return EMPTY
    cases, reference = defaultdict(list), partition.model in planner.catalog.references
    raws = planner.parts.read(receipt.part, ["raw"])[0].to_pylist()
    for entry, raw in zip(planner.catalog.entries(partition), raws, strict=True):
        if raw is not None and (entry.case.seeds or reference):
            cases[entry.case.sample_id].append(calibration.normalize(raw) if calibration else raw)
    mean = fmean(map(fmean, cases.values())) if cases else None
    counts = {str(status): count for status, count in receipt.counts.items()}
    return {"mean": mean, ROWS: len(raws), **counts, **partition_link(planner, partition)}


def _version(receipts: Sequence[Receipt | None], *deciders: object) -> dg.DataVersion:
    return dg.DataVersion(fingerprint(*(receipt.part for receipt in receipts if receipt), *deciders))
