"""Leaderboards with intervals, and paired comparisons. One implementation serves SQL, the CLI and the app."""

from worldatlas_assets.rankings.grid import Grid, Scope, load_grid
from worldatlas_assets.rankings.head_to_head import Matchup, head_to_head
from worldatlas_assets.rankings.standings import MIN_COVERAGE, Standing, standings
from worldatlas_assets.rankings.tables import add_rankings
from worldatlas_assets.rankings.targets import OVERALL, Target, targets

__all__ = [
    "MIN_COVERAGE",
    "OVERALL",
    "Grid",
    "Matchup",
    "Scope",
    "Standing",
    "Target",
    "add_rankings",
    "head_to_head",
    "load_grid",
    "standings",
    "targets",
]
