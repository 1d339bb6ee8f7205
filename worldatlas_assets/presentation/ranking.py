"""One board and its columns, which the terminal, the pages and the paper's tables all draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from worldatlas_assets.figures import coverage, interval, listed, number
from worldatlas_assets.rankings import OVERALL, Board, Grid, Scope, Standing, boards, notes
from worldatlas_assets.rankings.boards import beside_overall


class Column(NamedTuple):
    kind: Literal["rank", "model", "score", "interval", "beside", "coverage", "raw", "part"]
    title: str
    board: Board
    rows: list[Standing]
    text: Callable[[Standing], str | None]

    @property
    def is_score(self) -> bool:
        return self.kind in ("score", "beside", "part")


@dataclass(frozen=True)
class Ranking:
    """One board, with the others of its scope at hand."""

    grid: Grid
    scope: Scope
    board: Board
    standings: Callable[[Scope], list[Standing]]
    """Of this grid. The caller caches them."""

    def on(self, board: Board) -> dict[str, Standing]:
        """By model, the best first."""
        return {row.model: row for row in self.standings(self.scope) if row.metric == board.name}

    def also(self, board: Board) -> list[Standing]:
        """Another board's rows, in this one's order."""
        there = self.on(board)
        return [there[row.model] for row in self.places]

    @cached_property
    def places(self) -> list[Standing]:
        return list(self.on(self.board).values())

    @cached_property
    def parts(self) -> dict[int, Board]:
        """The boards of the metrics that this one averages, by their index in the grid."""
        every = {each.members[0]: each for each in boards(self.grid, self.scope) if each.level == "metric"}
        return {} if self.board.level == "metric" else {index: every[index] for index in self.board.counted}

    @cached_property
    def beside(self) -> list[Board]:
        return beside_overall(boards(self.grid, self.scope)) if self.board.name == OVERALL else []

    @property
    def moves_more(self) -> str:
        return notes.moves_more(self.grid.metrics[index] for index in self.board.counted)

    @property
    def meaning(self) -> str:
        return self.moves_more or "Higher is better."

    def about_beside(self) -> list[str]:
        titles = [board.title for board in self.beside]
        moves = notes.moves_more(self.grid.metrics[index] for each in self.beside for index in each.counted)
        return [f"Ranked apart from Overall, and never official: {listed(titles)}. {moves}"] if titles else []

    def notes(self) -> list[str]:
        grid = self.grid
        return [
            notes.weights(grid, self.board) or notes.direction(grid.metrics[self.board.members[0]]),
            *self.about_beside(),
            *notes.caveats(self.places, self.scope, grid),
        ]

    def columns(self, last: Sequence[str]) -> list[Column]:
        """Rank, model, score and interval, and then the kinds in `last`, in that order."""

        def mean(row: Standing) -> str:
            return number(row.mean)

        here = self.board, self.places
        every = [
            Column("rank", "Rank", *here, notes.rank_label),
            Column("model", "Model", *here, lambda row: notes.named(row.model, row.read_as)),
            Column("score", self.board.title, *here, mean),
            Column("interval", "95 % interval", *here, lambda row: interval(row.ci_low, row.ci_high)),
            *(Column("beside", board.title, board, self.also(board), mean) for board in self.beside),
            Column("coverage", "Coverage", *here, lambda row: coverage(row.coverage)),
            *([Column("raw", "Raw mean", *here, notes.raw)] if self.board.level == "metric" else []),
            *(Column("part", board.title, board, self.also(board), mean) for board in self.parts.values()),
        ]
        return [*every[:4], *(column for kind in last for column in every if column.kind == kind)]
