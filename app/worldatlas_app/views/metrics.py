"""What each metric measures, and how models are ranked."""

from worldatlas_app import results
from worldatlas_app.controls import Controls
from worldatlas_app.page import put
from worldatlas_assets.presentation import about, markup


def show() -> None:
    put(markup.title("Metrics", about.INTRODUCTION))
    revision = Controls().revision().revision
    put(about.metric_cards(results.metrics(revision.name)), *about.ranking())
