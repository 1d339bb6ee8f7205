"""What the pipeline asks of whoever runs its jobs."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from metric_impl.evidence import Outcome
from metric_impl.job import Job

Results = Iterator[tuple[Any, dict[str, Outcome]]]
Executor = Callable[[Iterable[tuple[Any, Job]]], Results]
"""Takes tagged jobs as it has room for them, and yields each tag with its outcomes, in any order."""
