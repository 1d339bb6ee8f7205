"""For tests/pipeline/test_reports.py, until it uses `Previews`."""

from worldatlas_app.page import Served
from worldatlas_assets.results.presentation.previews import Frame
from worldatlas_assets.results.presentation.records import Row


def input_picture(case: Row) -> Frame:
    return Served().previews.input_picture(case)
