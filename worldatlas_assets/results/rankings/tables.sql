-- The ranking tables and views of results.duckdb. A view's column that has no comment takes that of the
-- same column of rankings or matchups.

CREATE TABLE rankings (  -- One row per revision, suite, choice of cases, board and model. The leaderboard views select from it.
    suite VARCHAR,  -- As in scores.
    level VARCHAR,  -- metric, dimension (the mean of its metrics) or overall (the mean of the dimensions).
    metric VARCHAR,  -- The metric's or dimension's name, or overall.
    model VARCHAR,  -- As in scores.
    rank INTEGER,  -- By rank_score; ties share a rank. NULL if unranked.
    mean DOUBLE,  -- Mean of the normalized scores. NULL if a metric that it needs is stale or has no score.
    ci_low DOUBLE,  -- Lower end of the 95 % bootstrap interval over cases. NULL for a single case.
    ci_high DOUBLE,  -- Upper end of that interval.
    coverage DOUBLE,  -- Scored cases over cases that apply; above the metric level, that of the least covered metric.
    rank_score DOUBLE,  -- The mean with failed and missing cases earning nothing. Equals mean at full coverage.
    clear_of_next BOOLEAN,  -- True if the paired 95 % interval puts it ahead of the next ranked model. NULL if there is none.
    unranked_because VARCHAR,  -- Why rank is NULL.
    cases_used INTEGER,  -- Cases behind the mean; above the metric level, the fewest of any metric.
    scored INTEGER,  -- Rows with this status, summed over the board's metrics.
    not_applicable INTEGER,  -- Rows with this status, summed over the board's metrics.
    failed INTEGER,  -- Rows with this status, summed over the board's metrics.
    missing INTEGER,  -- Rows with this status, summed over the board's metrics.
    stale INTEGER,  -- Rows that stale cells still owe.
    left_out VARCHAR,  -- Metrics left out of this board for every model, because none has a score.
    video_format VARCHAR,  -- The model's most frequent resolution and frame rate. Current revision only.
    unlike_formats BOOLEAN,  -- True if a pixel-per-frame metric compares videos of unlike resolution or frame rate.
    official BOOLEAN,  -- True when every metric of the board is official.
    protocol VARCHAR,  -- As in scores.
    revision VARCHAR,  -- See protocols.
    common BOOLEAN,  -- True if only the cases that every model scored count.
    style VARCHAR,  -- The style whose cases count; NULL for all.
    motion_category VARCHAR  -- The motion category whose cases count; NULL for all.
);

CREATE TABLE matchups (  -- One row per suite, board and ordered pair of models, for the current and imported revisions.
    suite VARCHAR,  -- As in scores.
    level VARCHAR,  -- As in rankings.
    metric VARCHAR,  -- As in rankings.
    model VARCHAR,  -- As in scores.
    opponent VARCHAR,  -- The other model.
    difference DOUBLE,  -- Mean of the model's score less the opponent's, over the cases that both scored.
    ci_low DOUBLE,  -- Lower end of the paired 95 % bootstrap interval. NULL for a single case.
    ci_high DOUBLE,  -- Upper end of that interval.
    distinguishable BOOLEAN,  -- True if that interval leaves out zero.
    cases INTEGER,  -- Cases that both scored.
    wins INTEGER,  -- Cases where the model scores higher.
    ties INTEGER,  -- Cases where they score the same.
    losses INTEGER,  -- Cases where the opponent scores higher.
    win_rate DOUBLE,  -- Wins and half the ties, over cases.
    unlike_formats BOOLEAN,  -- As in rankings, for these two models.
    official BOOLEAN,  -- As in rankings.
    protocol VARCHAR,  -- As in scores.
    revision VARCHAR  -- See protocols.
);

CREATE VIEW leaderboard_history AS  -- The leaderboard of every revision, imported ones included.
SELECT * EXCLUDE (common, style, motion_category) FROM rankings
WHERE NOT common AND style IS NULL AND motion_category IS NULL;

CREATE VIEW leaderboard AS  -- One row per suite, board and model under the current revision.
SELECT * FROM leaderboard_history WHERE revision IN (SELECT revision FROM protocols WHERE is_current);

CREATE VIEW leaderboard_common AS  -- The leaderboard on the cases that every model scored.
SELECT * EXCLUDE (common, style, motion_category) FROM rankings
WHERE common AND revision IN (SELECT revision FROM protocols WHERE is_current);

CREATE VIEW leaderboard_by_style AS  -- The leaderboard within each style.
SELECT style, * EXCLUDE (common, style, motion_category) FROM rankings
WHERE style IS NOT NULL AND revision IN (SELECT revision FROM protocols WHERE is_current);

CREATE VIEW leaderboard_by_category AS  -- The leaderboard within each motion category.
SELECT motion_category, * EXCLUDE (common, style, motion_category) FROM rankings
WHERE motion_category IS NOT NULL AND revision IN (SELECT revision FROM protocols WHERE is_current);

CREATE VIEW head_to_head AS  -- Every model against every other under the current revision.
SELECT * FROM matchups WHERE revision IN (SELECT revision FROM protocols WHERE is_current);

CREATE VIEW rank_changes AS  -- How means and ranks moved, for every ordered pair of revisions and every model and board in both.
SELECT
    earlier.revision AS from_revision,  -- The revision to start from.
    later.revision AS to_revision,  -- The revision to compare it with.
    suite,
    level,
    metric,
    model,
    earlier.rank AS from_rank,  -- NULL if unranked.
    later.rank AS to_rank,  -- NULL if unranked.
    earlier.rank - later.rank AS places_gained,  -- Positive for a model that moved up.
    earlier.mean AS from_mean,  -- The mean under from_revision.
    later.mean AS to_mean,  -- The mean under to_revision.
    later.mean - earlier.mean AS mean_change,  -- to_mean less from_mean.
    earlier.official AND later.official AS official  -- True when both sides are official.
FROM leaderboard_history AS earlier JOIN leaderboard_history AS later USING (suite, level, metric, model)
WHERE earlier.revision <> later.revision;

CREATE VIEW score_changes AS  -- How each score moved, for every ordered pair of revisions. Name both in WHERE.
SELECT
    earlier.revision AS from_revision,  -- The revision to start from.
    later.revision AS to_revision,  -- The revision to compare it with.
    suite,
    metric,  -- As in scores.
    model,
    sample_id,  -- As in scores.
    earlier.status AS from_status,  -- The status under from_revision.
    later.status AS to_status,  -- The status under to_revision.
    earlier.normalized AS from_normalized,  -- The score under from_revision.
    later.normalized AS to_normalized,  -- The score under to_revision.
    later.normalized - earlier.normalized AS change,  -- to_normalized less from_normalized.
    earlier.official AND later.official AS official  -- True when both sides are official.
FROM score_history AS earlier JOIN score_history AS later USING (suite, metric, model, sample_id)
WHERE earlier.revision <> later.revision;
