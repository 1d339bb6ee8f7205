"""Leaderboards with intervals, and paired comparisons. One implementation serves SQL, the CLI and the app."""

from worldatlas_assets.rankings.boards import OVERALL, Board, boards
from worldatlas_assets.rankings.coverage import MIN_COVERAGE
from worldatlas_assets.rankings.grid import Grid, Scope
from worldatlas_assets.rankings.head_to_head import Matchup, head_to_head
from worldatlas_assets.rankings.loading import load_grid
from worldatlas_assets.rankings.standings import Standing, standings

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
