"""Names that appear in the UI's addresses and in stored runs."""

# As in the repository's workspace.yaml, so that both show one history.
LOCATION = "worldatlas"
SCORE_JOB, PUBLISH_JOB, BACKFILL_JOB = "score", "publish", "backfill_what_is_stale"
