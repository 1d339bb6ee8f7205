"""Leaderboards with intervals, and paired comparisons. One implementation serves SQL, the CLI and the app."""

from worldatlas_assets.results.rankings.boards import OVERALL, Board, boards
from worldatlas_assets.results.rankings.grid import Grid, Scope, load_grid
from worldatlas_assets.results.rankings.head_to_head import Matchup, head_to_head
from worldatlas_assets.results.rankings.standings import MIN_COVERAGE, Standing, standings

__all__ = [
    "MIN_COVERAGE",
    "OVERALL",
    "Board",
    "Grid",
    "Matchup",
    "Scope",
    "Standing",
    "boards",
    "head_to_head",
    "load_grid",
    "standings",
]
