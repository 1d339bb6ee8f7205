"""Model × suite, the one partitioning that every asset shares."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

import dagster as dg

from worldatlas_assets.catalog import Partition

DIMENSIONS = {name: dg.DynamicPartitionsDefinition(name=name) for name in Partition._fields}
MODEL_BY_SUITE = dg.MultiPartitionsDefinition(DIMENSIONS)
# Dagster registers keys with these, and then cannot run them.
RESERVED = re.compile(r"[|,\[\]%]|\.(?=\.\.)")


def escape(name: str) -> str:
    return RESERVED.sub(lambda match: f"%{ord(match[0]):02X}", name)


def to_key(partition: Partition) -> dg.MultiPartitionKey:
    return dg.MultiPartitionKey({dimension: escape(name) for dimension, name in partition._asdict().items()})


def from_key(key: str) -> Partition:
    return Partition(*map(unquote, key.split("|")))


def registered(instance: dg.DagsterInstance, dimension: str) -> list[str]:
    return list(map(unquote, instance.get_dynamic_partitions(dimension)))


def register(
    instance: dg.DagsterInstance, models: list[str], suites: list[str], keep: Iterable[str] = ()
) -> None:
    """Adds the names' keys and removes all others, except those of the models in `keep`."""
    for dimension, names in (("model", models), ("suite", suites)):
        wanted, known = list(map(escape, names)), instance.get_dynamic_partitions(dimension)
        if new := [key for key in wanted if key not in known]:
            instance.add_dynamic_partitions(dimension, new)
        for key in set(known) - {*wanted, *map(escape, keep)}:
            instance.delete_dynamic_partition(dimension, key)
