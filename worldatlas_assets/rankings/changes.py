"""What differs between two revisions besides their parameters, since each of these moves ranks too."""

from duckdb import DuckDBPyConnection

from worldatlas_assets.figures import listed, plural

ROLES = "SELECT DISTINCT model, reference FROM cells WHERE revision = ? AND suite = ?"
METRICS = """SELECT DISTINCT metric, in_overall FROM cells JOIN metrics USING (revision, metric)
    WHERE revision = ? AND suite = ?"""
CASES = """SELECT sample_id, (input_sha256, style, motion_category, seeds) FROM case_history
    WHERE revision = ? AND suite = ?"""
# Imports and some old revisions do not know their videos, so only models with some in both are compared.
VIDEOS = """
    WITH held AS (
        SELECT model, sample_id, seed, sha256, revision FROM video_history
        WHERE revision IN ($start, $end) AND suite = $suite AND sample_id IN $cases
        QUALIFY count(DISTINCT revision) OVER (PARTITION BY model) = 2)
    SELECT model, count(*) FROM (
        SELECT model FROM held GROUP BY model, sample_id, seed
        HAVING count(*) = 1 OR min(sha256) <> max(sha256))
    GROUP BY model ORDER BY model"""


def what_changed(connection: DuckDBPyConnection, start: str, end: str, suite: str) -> list[str]:
    """A sentence for each kind of change in models, metrics, cases and videos."""
    (old_models, models), (old_metrics, metrics), (old_cases, cases) = (
        [dict(connection.execute(query, [revision, suite]).fetchall()) for revision in (start, end)]
        for query in (ROLES, METRICS, CASES)
    )
    shared = sorted(cases.keys() & old_cases.keys())
    names = {
        "New models": models.keys() - old_models.keys(),
        "Models that are gone": old_models.keys() - models.keys(),
        "Models whose role changed": {m for m in models if old_models.get(m, models[m]) != models[m]},
        "New metrics": metrics.keys() - old_metrics.keys(),
        "Metrics that are gone": old_metrics.keys() - metrics.keys(),
        "New cases": cases.keys() - old_cases.keys(),
        "Cases that are gone": old_cases.keys() - cases.keys(),
        "Cases with another input, stratum or number of seeds": {
            case for case in shared if _differ(old_cases[case], cases[case])
        },
    }
    sentences = [f"{kind}: {listed(sorted(found))}." for kind, found in names.items() if found]
    key = {"start": start, "end": end, "suite": suite, "cases": shared}
    if shared and (videos := connection.execute(VIDEOS, key).fetchall()):
        counts = [f"{plural(count, 'video')} of {model}" for model, count in videos]
        sentences.append(f"Added, replaced or removed: {listed(counts)}.")
    return sentences


def _differ(old: tuple[object, ...], new: tuple[object, ...]) -> bool:
    """What one revision does not know is no difference."""
    return any(a != b for a, b in zip(old, new, strict=True) if None not in (a, b))
