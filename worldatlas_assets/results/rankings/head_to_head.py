"""Two models on the cases that both scored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from worldatlas_assets.results.rankings.boards import boards
from worldatlas_assets.results.rankings.bootstrap import estimate, optional
from worldatlas_assets.results.rankings.grid import ALL_CASES, Grid, Scope, unlike
from worldatlas_assets.results.rankings.standings import TIE_DECIMALS


@dataclass(frozen=True)
class Matchup:
    """A model against an opponent on one board. tables.sql describes each field."""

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

    def mirrored(self) -> "Matchup":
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
        )


def head_to_head(
    grid: Grid, model: str, opponents: Sequence[str], scope: Scope = ALL_CASES
) -> Iterator[Matchup]:
    """`model` against each opponent, on every board in the order of `boards`."""
    every = boards(grid, scope)
    if not every or not opponents:
        return
    ours, theirs = grid.models.index(model), [grid.models.index(name) for name in opponents]
    scores = grid.scores_in(scope)
    leads = scores[:, [ours]] - scores[:, theirs]
    estimates = estimate(leads, np.array([board.weights for board in every]))
    formats = grid.formats[:, grid.cases_in(scope)]
    unlike_formats = [unlike(formats[[ours, other]]) for other in theirs]
    for index, board in enumerate(every):
        stale = grid.stale_in(board.members)
        gap = stale[ours] | stale[theirs]
        difference, low, high = (np.where(gap, np.nan, np.clip(part[index], -1, 1)) for part in estimates)
        apart = (low.round(TIE_DECIMALS) > 0) | (high.round(TIE_DECIMALS) < 0)
        # A case is won on the metrics that both models have for it.
        lead = leads[board.counted]
        played = ~np.isnan(lead).all(axis=0) & ~np.isnan(difference)[:, None]
        margin = np.tensordot(board.weights[board.counted], np.nan_to_num(lead), 1).round(TIE_DECIMALS)
        wins, ties, losses = (
            (played & result).sum(axis=1) for result in (margin > 0, margin == 0, margin < 0)
        )
        for place, opponent in enumerate(opponents):
            cases = int(wins[place] + ties[place] + losses[place])
            yield Matchup(
                suite=grid.suite,
                level=board.level,
                metric=board.name,
                model=model,
                opponent=opponent,
                difference=optional(difference[place]),
                ci_low=optional(low[place]),
                ci_high=optional(high[place]),
                distinguishable=bool(apart[place]),
                cases=cases,
                wins=int(wins[place]),
                ties=int(ties[place]),
                losses=int(losses[place]),
                win_rate=float(wins[place] + ties[place] / 2) / cases if cases else None,
                unlike_formats=board.in_pixels_per_frame and unlike_formats[place],
                official=board.official,
                protocol=grid.protocol,
                revision=grid.revision,
            )
