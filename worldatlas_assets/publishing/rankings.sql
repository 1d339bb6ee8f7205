-- The ranking tables and views of results.duckdb. A view's column that has no comment takes that of the
-- same column of rankings or matchups.

CREATE TABLE rankings (  -- One row per revision, suite, choice of cases, board and model. The leaderboard views select from it.
    suite VARCHAR,  -- As in scores.
    level VARCHAR,  -- metric, dimension (the mean of its metrics) or overall (the mean of the dimensions).
    metric VARCHAR,  -- The metric's or dimension's name, or overall.
    model VARCHAR,  -- As in scores.
    rank INTEGER,  -- By rank_score; ties share a rank. NULL if unranked, and for a reference row.
    mean DOUBLE,  -- Mean over cases of the normalized scores, a case's seeds being averaged first. NULL if a metric that it needs is stale or has no score.
    ci_low DOUBLE,  -- Lower end of the 95 % bootstrap interval over cases. NULL for a single case.
    ci_high DOUBLE,  -- Upper end of that interval.
    coverage DOUBLE,  -- The share of the cases owed that have a score, a case counting by its share of seeds; above the metric level, that of the least covered metric.
    rank_score DOUBLE,  -- The mean over all the cases owed, with a video that has no score earning nothing. Equals mean at full coverage, except on common cases.
    clear_of_next BOOLEAN,  -- True if it is clearly ahead of the next ranked model. All such claims of a board hold at once, at 95 %. NULL if there is none.
    unranked_because VARCHAR,  -- Why rank is NULL, in words. NULL for a reference row.
    cases_used INTEGER,  -- Cases behind the mean; above the metric level, the fewest of any metric.
    scored INTEGER,  -- Rows with this status, summed over the board's metrics.
    not_applicable INTEGER,  -- Rows with this status, summed over the board's metrics.
    failed INTEGER,  -- Rows with this status, summed over the board's metrics.
    missing INTEGER,  -- Rows with this status, summed over the board's metrics.
    stale INTEGER,  -- Rows that stale cells still owe.
    left_out VARCHAR,  -- Metrics left out of this board for every model, for lack of scores.
    video_format VARCHAR,  -- The model's most frequent resolution and frame rate.
    unlike_formats BOOLEAN,  -- True if a pixel-per-frame metric compares videos of unlike resolution or frame rate.
    official BOOLEAN,  -- True when every metric of the board is official.
    protocol VARCHAR,  -- As in scores.
    revision VARCHAR,  -- See protocols.
    rank_best INTEGER,  -- The rank of the best model that is not clearly ahead of it. NULL if rank is.
    rank_worst INTEGER,  -- The place of the worst model that it is not clearly ahead of.
    tied_with_best BOOLEAN,  -- True for the first model and for each that it is not clearly ahead of. NULL if rank is.
    cause VARCHAR,  -- The code of the most frequent reason in unranked_because: a reason of scores, stale or no_cases.
    reference BOOLEAN,  -- True for a row that is shown beside the ranks and never ranked.
    cases INTEGER,  -- The model's cases on this board. Each is in at most one of the next four, the last that fits.
    cases_excused INTEGER,  -- Cases with an N/A that is true for every model, which costs nothing.
    cases_not_applicable INTEGER,  -- Cases with an N/A that the model's own video caused, which costs as a failure does.
    cases_failed INTEGER,  -- Cases in which a metric failed on a video.
    cases_missing INTEGER,  -- Cases that lack a video, or one of their seeds.
    seeds DOUBLE,  -- Videos a case, averaged over the cases that have any.
    seeds_owed DOUBLE,  -- Videos a case that are owed, on average.
    seed_spread DOUBLE,  -- Standard deviation of the score among a case's seeds, pooled over cases. NULL with one seed.
    flagged INTEGER,  -- Cases with a flag on any of the board's metrics.
    flags VARCHAR,  -- The cases with each flag, such as 2 cut, 1 frozen.
    raw_mean DOUBLE,  -- Mean of the raw values over the same cases as mean. NULL above the metric level.
    unit VARCHAR,  -- Of raw_mean.
    weight DOUBLE,  -- The board's share of the overall score; 0 for one that stands beside it.
    sample INTEGER,  -- The number of cases a suite that `run --sample` chose; NULL for all.
    read_as VARCHAR,  -- The model's starts_from, true_fps, skip_frames and crop, as TOML. NULL if it has none.
    common BOOLEAN,  -- True if means rest only on the cases that every ranked model scored.
    style VARCHAR,  -- The style whose cases count; NULL for all.
    motion_category VARCHAR  -- The motion category whose cases count; NULL for all.
);

CREATE TABLE matchups (  -- One row per suite, board and ordered pair of models, for the current and imported revisions. Past 64 models, only pairs within 12 places of each other.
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
    revision VARCHAR,  -- See protocols.
    lacking INTEGER,  -- Cases where only the opponent has a score on some metric, which difference leaves out.
    opponent_lacking INTEGER  -- Cases where only the model has one.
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

CREATE VIEW head_to_head AS  -- The rows of matchups for the current revision.
SELECT * FROM matchups WHERE revision IN (SELECT revision FROM protocols WHERE is_current);

CREATE VIEW rank_changes AS  -- How means and ranks moved, for every ordered pair of revisions, every board in both and every model in either.
WITH sides AS NOT MATERIALIZED (
    FROM leaderboard_history
    JOIN (SELECT DISTINCT revision AS other, suite, level, metric FROM leaderboard_history) USING (suite, level, metric)
    WHERE revision <> other)
SELECT
    from_revision,  -- The revision to start from.
    to_revision,  -- The revision to compare it with.
    suite,
    level,
    metric,
    model,
    earlier.rank AS from_rank,  -- NULL if unranked or new.
    later.rank AS to_rank,  -- NULL if unranked or gone.
    earlier.rank - later.rank AS places_gained,  -- Positive for a model that moved up.
    earlier.mean AS from_mean,  -- The mean under from_revision.
    later.mean AS to_mean,  -- The mean under to_revision.
    later.mean - earlier.mean AS mean_change,  -- to_mean less from_mean.
    coalesce(earlier.official, true) AND coalesce(later.official, true) AS official,  -- True when every side that it has is official.
    CASE WHEN earlier.revision IS NULL THEN 'new' WHEN later.revision IS NULL THEN 'gone' END AS presence  -- new or gone for a model that only one revision has, else NULL.
FROM (SELECT revision AS from_revision, other AS to_revision, * FROM sides) AS earlier
FULL JOIN (SELECT other AS from_revision, revision AS to_revision, * FROM sides) AS later
    USING (from_revision, to_revision, suite, level, metric, model);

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
    earlier.official AND later.official AS official,  -- True when both sides are official.
    earlier.seed  -- As in scores.
FROM score_history AS earlier JOIN score_history AS later USING (suite, metric, model, sample_id)
WHERE earlier.revision <> later.revision AND earlier.seed IS NOT DISTINCT FROM later.seed;
