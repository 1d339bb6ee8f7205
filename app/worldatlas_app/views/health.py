"""What is unscored or stale, what the protocol is, and how ranks moved."""

import json

import streamlit as st

from metric_impl.errors import Status
from worldatlas_app import markup, results
from worldatlas_app.controls import Controls, describe, official_banner, published
from worldatlas_assets.results.rankings.figures import number, percent
from worldatlas_assets.results.rankings.revisions import RevisionSummary, previous

MAX_ROWS = 25
STATUSES = (
    "SELECT status, count(*) AS count FROM score_history WHERE revision = ? AND suite = ? GROUP BY status"
)
REASONS = """SELECT status, coalesce(reason, status) AS reason, count(*) AS count,
        list(DISTINCT metric ORDER BY metric) AS metrics, list(DISTINCT model ORDER BY model) AS models
    FROM score_history WHERE revision = ? AND suite = ? AND status <> 'scored'
    GROUP BY ALL ORDER BY status, count DESC, reason"""
EXAMPLES = f"""SELECT model, sample_id, min(message) AS message FROM score_history
    WHERE revision = ? AND suite = ? AND status <> 'scored' AND coalesce(reason, status) = ?
    GROUP BY ALL ORDER BY model, sample_id LIMIT {MAX_ROWS}"""
STALE = """SELECT why, count(*) AS count, list(DISTINCT metric ORDER BY metric) AS metrics,
        list(DISTINCT model ORDER BY model) AS models
    FROM cells WHERE revision = ? AND suite = ? AND stale GROUP BY why ORDER BY count DESC, why"""


def show() -> None:
    markup.title("Health", "What has no score and why, what is out of date, and what produced the rest.")
    controls = Controls()
    revision = controls.revision()
    suite = controls.pick("Suite", "suite", results.suites(revision.name))
    official_banner(revision, revision.official)

    counts = {row["status"]: row["count"] for row in results.rows(STATUSES, revision.name, suite)}
    total = sum(counts.values())
    stale = results.rows(STALE, revision.name, suite)
    markup.tiles(
        [
            *(
                (
                    markup.title_of(status),
                    f"{counts.get(status, 0):,}",
                    f"{percent(counts.get(status, 0) / total)} of rows" if total else "",
                )
                for status in Status
            ),
            ("Stale cells", f"{sum(row['count'] for row in stale):,}", "model × metric"),
        ]
    )
    if stale:
        markup.section("Stale cells", "Left out of every mean until a run brings them up to date.")
        markup.table(
            ["Why", "Cells", "Metrics", "Models"],
            ([row["why"], row["count"], _some(row["metrics"]), _some(row["models"])] for row in stale),
            right={1},
        )
    _unscored(revision, suite)
    _rank_changes(revision, suite)
    _protocol(revision)


def _some(names: list[str], limit: int = 6) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def _unscored(revision: RevisionSummary, suite: str) -> None:
    reasons = results.rows(REASONS, revision.name, suite)
    if not reasons:
        markup.section("Without a score", "No row has failed, is missing or does not apply.")
        return
    markup.section("Without a score", "Failed and missing rows count against coverage; the others do not.")
    markup.table(
        ["Status", "Reason", "Rows", "Metrics", "Models"],
        (
            [
                markup.chip(
                    markup.title_of(row["status"]),
                    "plain" if row["status"] == Status.NOT_APPLICABLE else "bad",
                ),
                row["reason"],
                f"{row['count']:,}",
                _some(row["metrics"]),
                _some(row["models"]),
            ]
            for row in reasons
        ),
        right={2},
    )
    reason = Controls().pick("Reason", "reason", list(dict.fromkeys(row["reason"] for row in reasons)))
    examples = results.rows(EXAMPLES, revision.name, suite, reason)
    markup.table(
        ["Model", "Case", "What happened"],
        (
            [
                row["model"],
                markup.link(
                    row["sample_id"], "case", revision=revision.name, suite=suite, case=row["sample_id"]
                ),
                row["message"],
            ]
            for row in examples
        ),
    )
    if len(examples) == MAX_ROWS:
        markup.notes([f"These are the first {MAX_ROWS} videos. The table score_history has them all."])


def _rank_changes(revision: RevisionSummary, suite: str) -> None:
    others = {other.name: other for other in published() if other != revision}
    if (default := previous(published(), revision.name)) is None:
        markup.section("Rank changes", "None yet: this is the only revision of the protocol.")
        return
    markup.section("Rank changes", f"From another revision of the protocol to {revision.name}.")
    controls = Controls()
    names = list(dict.fromkeys([default.name, *others]))
    start = controls.pick("From", "from", names, lambda name: describe(others[name]))
    rows = results.rank_changes(start, revision.name, suite)
    if not rows:
        markup.empty("Nothing to compare", "These revisions have no model in common in this suite.")
        return
    board = controls.pick(
        "Metric", "metric", list(dict.fromkeys(row["metric"] for row in rows)), markup.title_of
    )
    if revision.official:
        official_banner(others[start], others[start].official)
    markup.table(
        ["Model", "Rank before", "Rank after", "Places", "Mean before", "Mean after", "Change"],
        (
            [
                markup.bold(row["model"]),
                row["from_rank"],
                row["to_rank"],
                _places(row["places_gained"]),
                number(row["from_mean"]),
                number(row["to_mean"]),
                number(row["mean_change"], "+.3f"),
            ]
            for row in rows
            if row["metric"] == board
        ),
        right=range(1, 7),
    )
    changes = results.parameter_changes(start, revision.name)
    markup.notes(f"{key}: {before} → {after}" for key, before, after in changes)


def _places(gained: int | None) -> str:
    if not gained:
        return "–"
    return markup.chip(f"▲ {gained}", "good") if gained > 0 else markup.chip(f"▼ {-gained}", "bad")


def _protocol(revision: RevisionSummary) -> None:
    [row] = results.rows("SELECT parameters, weights FROM protocols WHERE revision = ?", revision.name)
    parameters, weights = (json.loads(row[name] or "{}") for name in ("parameters", "weights"))
    markup.section(
        "Protocol", f"{describe(revision)}, first published {revision.first_published_at:%Y-%m-%d %H:%M} UTC."
    )
    if weights:
        markup.table(
            ["Checkpoint", "SHA-256"], ([name, digest or "absent"] for name, digest in weights.items())
        )
    if parameters:
        with st.expander("Parameters"):
            markup.table(
                ["Key", "Value"],
                ([key, json.dumps(value, ensure_ascii=False)] for key, value in parameters.items()),
            )
