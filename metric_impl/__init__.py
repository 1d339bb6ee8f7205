"""Motion metrics for generated videos. `score_video` is the way in."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from metric_impl.scoring import Score, score_video

__all__ = ["Score", "score_video"]


def __getattr__(name: str) -> Any:
    # Lazy, so that commands which need only `errors` or `files` start at once.
    if name in __all__:
        from metric_impl import scoring

        return getattr(scoring, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
