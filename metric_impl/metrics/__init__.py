"""The metrics. Each module here lists its own in `METRICS`."""

import importlib
import pkgutil

from metric_impl.errors import unknown
from metric_impl.metrics.base import Metric

METRICS: dict[str, Metric] = {
    metric.name: metric
    for module in pkgutil.iter_modules(__path__)
    if module.name != "base"
    for metric in importlib.import_module(f"{__name__}.{module.name}").METRICS
}
ALIASES = {alias: metric.name for metric in METRICS.values() for alias in metric.aliases}


def resolve_metric(name: str) -> Metric:
    if metric := METRICS.get(ALIASES.get(name, name)):
        return metric
    raise unknown("metric", name, METRICS)
