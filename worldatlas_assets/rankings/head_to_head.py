"""Two models on the cases that both scored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from worldatlas_assets.rankings.boards import Board, boards, weighted_mean
from worldatlas_assets.rankings.bootstrap import TIE_DECIMALS, Floats, estimate, optional
from worldatlas_assets.rankings.coverage import Mask
from worldatlas_assets.rankings.grid import ALL_CASES, Grid, Scope, unlike

TIE = 0.5 * 10**-TIE_DECIMALS


@dataclass(frozen=True)
class Matchup:
    """A model against an opponent on one board. rankings.sql describes each field."""

    suite: str
    level: str
    metric: str
    model: str
    opponent: str
    difference: float | None
    ci_low: float | None
    ci_high: float | None
    distinguishable: bool
    cases: int
    wins: int
    ties: int
    losses: int
    win_rate: float | None
    unlike_formats: bool
    official: bool
    protocol: str
    revision: str
    lacking: int
    opponent_lacking: int

    def mirrored(self) -> Matchup:
        def negated(number: float | None) -> float | None:
            return None if number is None else 0.0 - number

        return replace(
            self,
            model=self.opponent,
            opponent=self.model,
            difference=negated(self.difference),
            ci_low=negated(self.ci_high),
            ci_high=negated(self.ci_low),
            wins=self.losses,
            losses=self.wins,
            win_rate=None if self.win_rate is None else 1 - self.win_rate,
            lacking=self.opponent_lacking,
            opponent_lacking=self.lacking,
        )


def head_to_head(
    grid: Grid, model: str, opponents: Sequence[str], scope: Scope = ALL_CASES
) -> Iterator[Matchup]:
    """`model` against each opponent, on every board in the order of `boards`."""
    return Duels(grid, scope).of(grid.models.index(model), [grid.models.index(name) for name in opponents])


def paired_scores(grid: Grid, scope: Scope, board: Board, model: str, opponent: str) -> Floats:
    """Both models' scores, shaped (2, case in scope), on the metrics that both have. NaN where none."""
    both = [grid.models.index(model), grid.models.index(opponent)]
    scores = grid.scores_in(scope)[board.counted][:, both]
    shared = ~np.isnan(scores[:, :1] - scores[:, 1:])
    # As with the difference of their means, a metric that they share nowhere leaves nothing to compare.
    shared &= shared.any(axis=2).all() and not grid.stale_in(board.members)[both].any()
    return weighted_mean(np.where(shared, scores, np.nan), board.weights[board.counted])


class Duels:
    """What all the comparisons of one scope share."""

    def __init__(self, grid: Grid, scope: Scope = ALL_CASES) -> None:
        chosen = grid.cases_in(scope)
        self.grid, self.boards, self.scores = grid, boards(grid, scope), grid.scores_in(scope)
        self.owed, self.formats = grid.owed[chosen], grid.formats[:, chosen]
        self.stale = [grid.stale_in(board.members) for board in self.boards]
        self.weights = np.array([board.weights for board in self.boards])

    def is_ahead(self, ours: int, theirs: list[int], board: int) -> Mask:
        scores = self._scores([ours, *theirs])[(counted := self.boards[board].counted)]
        return np.asarray(
            estimate(scores[:, :1] - scores[:, 1:], self.weights[[board]][:, counted]).low[0] > TIE
        )

    def _scores(self, models: list[int]) -> Floats:
        whole = self.owed.all() or self.grid.references[models].all()
        return self.scores[:, models] if whole else self.scores[:, models].compress(self.owed, axis=2)

    def of(self, ours: int, theirs: list[int]) -> Iterator[Matchup]:
        if not self.boards or not theirs:
            return
        grid, weights, scores = self.grid, self.weights, self._scores([ours, *theirs])
        leads = scores[:, :1] - scores[:, 1:]
        estimates, present, shared = estimate(leads, weights), ~np.isnan(scores), ~np.isnan(leads)
        # A case is won on the metrics that both models have for it.
        margins = np.tensordot(weights, np.where(shared, leads, 0), 1)
        unlike_formats = [unlike(self.formats[[ours, other]]) for other in theirs]
        for index, board in enumerate(self.boards):
            stale = self.stale[index][ours] | self.stale[index][theirs]
            difference, low, high = (
                np.where(stale, np.nan, np.clip(part[index], -1, 1)) for part in estimates
            )
            apart = (low > TIE) | (high < -TIE)
            played, margin = shared[board.counted].any(axis=0), margins[index]
            cases, wins, losses = (
                np.where(np.isnan(difference), 0, np.count_nonzero(found, axis=1)).tolist()
                for found in (played, margin > TIE, margin < -TIE)
            )
            has = present[board.counted]
            lacking, opponent_lacking = (
                np.count_nonzero((this < that).any(axis=0), axis=1).tolist()
                for this, that in ((has[:, :1], has[:, 1:]), (has[:, 1:], has[:, :1]))
            )
            for place, opponent in enumerate(theirs):
                ties = cases[place] - wins[place] - losses[place]
                yield Matchup(
                    suite=grid.suite,
                    level=board.level,
                    metric=board.name,
                    model=grid.models[ours],
                    opponent=grid.models[opponent],
                    difference=optional(difference[place]),
                    ci_low=optional(low[place]),
                    ci_high=optional(high[place]),
                    distinguishable=bool(apart[place]),
                    cases=cases[place],
                    wins=wins[place],
                    ties=ties,
                    losses=losses[place],
                    win_rate=(wins[place] + ties / 2) / cases[place] if cases[place] else None,
                    unlike_formats=board.in_pixels_per_frame and unlike_formats[place],
                    official=board.official,
                    protocol=grid.protocol,
                    revision=grid.revision,
                    lacking=lacking[place],
                    opponent_lacking=opponent_lacking[place],
                )
