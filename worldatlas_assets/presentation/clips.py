"""Inputs and videos on a page, and the player that keeps several in step."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from markupsafe import Markup

from metric_impl.errors import Unscored
from worldatlas_assets.presentation.markup import box, chip, empty, html, joined, words
from worldatlas_assets.presentation.previews import Frame, Previews, jpeg
from worldatlas_assets.presentation.records import Row
from worldatlas_assets.store.rows import STRATA

VIDEO = '<video class="wa-picture" src="{}" aria-label="{}" preload="none" controls playsinline></video>'
CONTROLS = Markup(
    '<button>Play</button><input type="range" step="any" value="0" aria-label="Time"><output></output>'
)


class Media(ABC):
    """The app and the report differ in how a file reaches the browser."""

    def __init__(self, previews: Previews) -> None:
        self.previews = previews

    @abstractmethod
    def address(self, content: Path | bytes) -> str:
        """Of an MP4 file, or of a JPEG picture."""

    def excuse(self, problem: Unscored | OSError) -> str:
        return str(problem)

    def clip(self, make: Callable[[], Path], description: str) -> Markup:
        return self._element(VIDEO, make, description)

    def picture(self, make: Callable[[], Frame], description: str) -> Markup:
        return self._element('<img class="wa-picture" src="{}" alt="{}">', lambda: jpeg(make()), description)

    def video(self, video: Row) -> Markup:
        return self.clip(lambda: self.previews.playable(video), "Generated video")

    def _element(self, tag: str, make: Callable[[], Path | bytes], description: str) -> Markup:
        try:
            return html(tag, self.address(make()), description)
        except (Unscored, OSError) as problem:
            return empty(f"Cannot show the {description.lower()}", self.excuse(problem))


def tile(heading: str, picture: str, *below: str) -> Markup:
    return box("clip", heading, picture, html("<div>{}</div>", joined(below)))


def side_by_side(tiles: Sequence[str], across: int = 2) -> Markup:
    """The videos among these tiles share one clock and one set of controls."""
    grid = html('<div class="wa-clips" style="--across:{}">{}</div>', across, joined(tiles))
    return box("player", grid, box("controls", CONTROLS)) if "<video" in grid else grid


def flag_chips(flags: Iterable[str] | None) -> Markup:
    return joined(chip(words(flag), "bad") for flag in flags or ())


def case_card(case: Row, media: Media, heading: str, chips: Iterable[str] = ()) -> Markup:
    """A case's input, name, scene and prompt."""
    scene = " / ".join(case[name] for name in STRATA if case[name])
    facts = [f"Suite: {case['suite']}", *([f"Scene: {scene}"] if scene else [])]
    prompt = Markup("<small>This case has no prompt.</small>")
    if case["prompt"]:
        source = case["prompt_source"] or "unknown"
        prompt = html("<blockquote>{}</blockquote><small>Prompt source: {}</small>", case["prompt"], source)
    picture = empty("No input", "This case names no input image.")
    if case["input_path"]:
        picture = media.picture(lambda: media.previews.input_picture(case), "Input")
    return box("case", picture, box("card", html("<h2>{}</h2>", heading), *chips, *map(chip, facts), prompt))
