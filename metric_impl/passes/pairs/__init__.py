"""Whether a video may stand in a higher/lower pair. It is asked only of the videos that would."""

from metric_impl.evidence import Evidence, Facts
from metric_impl.passes.base import Attempt, Clip, Input, Pass, Stage


class Verification(Facts):
    verified: bool


FIRST_FRAME = Stage(
    "first_frame",
    "Whether the video starts from the case's input image.",
    Verification,
    reads=[Input.INPUT_IMAGE],
)
VISIBLE_MOTION = Stage("visible_motion", "Whether anything in the video plainly moves.", Verification)


def run(clip: Clip) -> Attempt:
    from metric_impl.passes.pairs.evidence import MIN_VISIBLE_MOTION, match_first_frame, visible_motion

    results = {}
    if clip.input_image:
        results[FIRST_FRAME.name] = Evidence(match_first_frame(clip.input_image, clip.video))
    if VISIBLE_MOTION.name in clip.wanted:
        share = visible_motion(clip.video)
        results[VISIBLE_MOTION.name] = Evidence(
            {"verified": share >= MIN_VISIBLE_MOTION, "visible_motion": share}
        )
    return results


PASSES = (Pass("pairs", (FIRST_FRAME, VISIBLE_MOTION), run),)
