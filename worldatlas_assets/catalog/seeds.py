"""How many videos of each case a ranked model owes."""

from collections.abc import Sequence
from statistics import median_low

STRAY_SHARE = 0.1


def owed_seeds(counts: Sequence[Sequence[int]], declared: Sequence[int | None]) -> list[int]:
    """For the cases of one suite, from each ranked model's number of videos of each.

    It is the most that any model has, so that deleting a seed frees nobody from it. A stray file raises
    nothing, and neither does a minority that has made more than the manifest declares.
    """
    usual = max(
        (median_low(made) for row in counts if (made := [count for count in row if count])), default=1
    )
    above = [sum(row[index] > usual for row in counts) for index in range(len(declared))]
    fair_counts = []
    for row in counts:
        lone = {index for index, count in enumerate(row) if count > usual and above[index] == 1}
        strays = lone if len(lone) <= max(1, STRAY_SHARE * len(row)) else ()
        fair_counts.append([usual if index in strays else count for index, count in enumerate(row)])
    owed = []
    for index, stated in enumerate(declared):
        column = [row[index] for row in fair_counts]
        if stated is None or 2 * sum(count > stated for count in column) >= max(1, len(column)):
            owed.append(max([1, *column]))
        else:
            owed.append(stated)
    return owed
