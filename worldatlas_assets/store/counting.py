"""Which metrics enter their dimension and overall. It is settled once, so that no newcomer can change it."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache

from worldatlas_assets.store.parts import PartStore
from worldatlas_assets.store.revisions import Revision, RevisionCell

# Such as the scores of a model's one clip that is long enough. They would leave every model unranked.
STRAY_SHARE = 0.05


def counted(
    parts: PartStore, revision: Revision, before: Mapping[str, Mapping[str, bool]]
) -> dict[str, dict[str, bool]]:
    """At first a metric counts if any ranked model has it. Once left out, it waits until all of them do."""
    groups = defaultdict[tuple[str, str], list[RevisionCell]](list)
    for cell in revision.cells:
        groups[cell.suite, cell.metric].append(cell)

    @cache
    def has_scores(part: str | None) -> bool:
        raws = parts.read(part, ["raw"])[0] if part and parts.intact(part) else None
        return raws is not None and len(raws) - raws.null_count > STRAY_SHARE * len(raws)

    settled = defaultdict[str, dict[str, bool]](dict)
    for (suite, metric), cells in groups.items():
        ranked = [cell.part for cell in cells if cell.model not in revision.references]
        ranked = ranked or [cell.part for cell in cells]
        if (was := before.get(suite, {}).get(metric)) is not None:
            settled[suite][metric] = was or all(map(has_scores, ranked))
        elif (found := any(map(has_scores, ranked))) or all(ranked):
            settled[suite][metric] = found
    return dict(settled)
