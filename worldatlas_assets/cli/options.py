"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line, and nothing else.")]
Device = Annotated[str, typer.Option(help="auto (CUDA when present), cpu, cuda or cuda:N.")]
Workspace = Annotated[
    Path | None,
    typer.Option("--workspace", "-w", metavar="DIR", help="The workspace; by default the current folder."),
]
Metrics = Annotated[list[str] | None, typer.Option("--metric", help="Only this metric. Repeatable.")]
Models = Annotated[list[str] | None, typer.Option("--model", help="Only this model. Repeatable.")]
Suites = Annotated[list[str] | None, typer.Option("--suite", help="Only this suite. Repeatable.")]
Sample = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Only N cases of each suite, the same for every model.")
]
Port = Annotated[int | None, typer.Option(min=1, max=65535, help="By default, the first free one.")]
Board = Annotated[str | None, typer.Option("--metric", help="A metric, a dimension or overall.")]
Suite = Annotated[str | None, typer.Option(help="Only this suite; by default all but experimental.")]
Style = Annotated[str | None, typer.Option(help="Only the cases of this style.")]
Category = Annotated[str | None, typer.Option(help="Only the cases of this motion category.")]
Revision = Annotated[
    str | None, typer.Option("--protocol", metavar="REVISION", help="A past or imported revision.")
]
