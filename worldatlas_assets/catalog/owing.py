"""What a model owes: the manifest's seeds, and no fewer videos of a case than were last published for it."""

import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count, islice

from metric_impl.errors import Missing
from worldatlas_assets.figures import plural

NO_VIDEO = "no_video"
# The reasons for an N/A that lie in the case, whichever model made the video. They cost nothing.
REASONS_OF_THE_CASE = ("masks_manually_deleted", "no_input_image", "subject_not_in_input")
Seed = str | None


class Past:
    """What earlier commands have recorded. This one stands for a new workspace."""

    def models(self) -> Collection[str]:
        return ()

    def seeds(self, model: str, suite: str) -> Mapping[str, Sequence[Seed]]:
        """By case: the videos that were last published for this model."""
        return {}

    def cases(self) -> Collection[tuple[str, str]]:
        """Each suite and video name that the manifest has ever listed."""
        return ()


def absent_seeds(owed: int, present: Collection[Seed], published: Sequence[Seed] = ()) -> list[Seed]:
    """A label for each video that is lacking: its own, if it once had one."""
    if len(present) >= max(owed, len(published)):
        return []
    labels = [seed for seed in published if seed not in present][: max(0, len(published) - len(present))]
    unnamed: Iterator[Seed] = iter([None]) if owed == 1 else (f"absent {number}" for number in count(1))
    free = (seed for seed in unnamed if seed not in present)
    return [*labels, *islice(free, max(0, owed - len(present) - len(labels)))]


def too_few(present: int, owed: int) -> Missing:
    return Missing(NO_VIDEO, f"It has {present:,} of the {plural(owed, 'video')} that this case asks for.")


def withdrawn(model: str, published: int) -> Missing:
    command = shlex.join(["worldatlas", "retire", model, "--seeds"])
    message = f"{published:,} of its videos of this case were published. Put them back, or run `{command}`."
    return Missing(NO_VIDEO, message)
