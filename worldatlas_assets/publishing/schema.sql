-- The tables of results.duckdb that the publisher fills, and the views over them. A trailing comment becomes the
-- comment of its column, or of its table on a CREATE line. A view's column that has none takes that of its first namesake
-- among the relations that the view selects from.

CREATE TABLE workspace (  -- One row: what this file is and when it was built.
    format_version INTEGER,  -- Version of this file's layout.
    published_at TIMESTAMP,  -- When this file was built, in UTC.
    synthetic BOOLEAN,  -- True in the demo, whose clips are drawn by code.
    relations VARCHAR[]  -- The tables and views that WorldAtlas made. Any others are yours.
);

CREATE TABLE protocols (  -- One row per revision that was ever published or imported.
    revision VARCHAR,  -- Short unique name, such as preview-1a2b3c4d.
    protocol VARCHAR,  -- Name of the protocol.
    is_current BOOLEAN,  -- True for the revision that scores holds.
    imported BOOLEAN,  -- True for scores that were read from upstream's reports.
    official BOOLEAN,  -- True when every score behind this revision's overall board is official.
    unofficial_because VARCHAR,  -- Why not, in a sentence.
    first_published_at TIMESTAMP,  -- In UTC.
    parameters JSON,  -- Every parameter, by dotted key.
    weights JSON,  -- The sha256 of each checkpoint, or null where it was absent.
    last_published_at TIMESTAMP,  -- In UTC.
    sample INTEGER,  -- The number of cases a suite that `run --sample` chose; NULL for all.
    versions JSON  -- The versions of WorldAtlas, the decoders and the networks' libraries that made its evidence.
);

CREATE TABLE metrics (  -- One row per revision and metric.
    revision VARCHAR,  -- See protocols.
    metric VARCHAR,  -- Metric name.
    dimension VARCHAR,  -- The dimension whose mean it enters.
    fingerprint VARCHAR,  -- Hash of the metric's parameters, weights, implementation and calibration.
    official BOOLEAN,  -- True only under the unmodified official protocol with the publishers' weights.
    in_overall BOOLEAN,  -- False for a metric that stands beside the overall score, on a board of its own.
    title VARCHAR,  -- Its name in running text.
    unit VARCHAR,  -- Of its raw values.
    summary VARCHAR,  -- What it measures, and what it does not.
    aliases VARCHAR[],  -- Other names that commands accept for it.
    stage VARCHAR,  -- The stage whose evidence it reads.
    in_pixels_per_frame BOOLEAN,  -- True if its values depend on a video's resolution and frame rate.
    definition VARCHAR,  -- Upstream's name for its procedure.
    series VARCHAR[],  -- The lists in details that frame_values shows.
    series_frames VARCHAR,  -- The list in details that holds their frames; NULL if they count from 0.
    calibration STRUCT(mean DOUBLE, std DOUBLE, anchors DOUBLE[], scores DOUBLE[]),  -- From raw values to scores.
    recalibrated BOOLEAN  -- True for a metric that comes with a calibration, and was given another.
);

CREATE TABLE cells (  -- One row per revision, model, suite and metric, stale ones included.
    revision VARCHAR,  -- See protocols.
    model VARCHAR,  -- The model's name.
    suite VARCHAR,  -- The suite's name.
    metric VARCHAR,  -- See metrics.
    cases INTEGER,  -- Cases that the revision has in this suite.
    stale BOOLEAN,  -- True when the cell's scores are outdated or not computed yet, and so left out.
    why VARCHAR,  -- Why it is stale.
    reference BOOLEAN,  -- True for a model that is shown beside the ranks and never ranked.
    counted BOOLEAN  -- Whether the metric enters its dimension and overall in this suite. NULL until that is settled.
);

CREATE TABLE history_cells (  -- Storage behind score_history: the cells of every revision that have rows.
    revision VARCHAR,  -- See protocols.
    model VARCHAR,  -- The model's name.
    suite VARCHAR,  -- The case's suite.
    metric VARCHAR,  -- See metrics.
    official BOOLEAN,  -- True only under the unmodified official protocol with the publishers' weights.
    protocol VARCHAR,  -- Name of the protocol; see protocols for its overrides.
    part VARCHAR,  -- Its rows in history_rows.
    fingerprint VARCHAR,  -- Hash of the metric's parameters, weights, implementation and calibration.
    mean DOUBLE,  -- Of its calibration, like the next five.
    std DOUBLE,  -- See mean.
    anchor_0 DOUBLE,  -- See mean.
    anchor_1 DOUBLE,  -- See mean.
    score_0 DOUBLE,  -- See mean.
    score_1 DOUBLE  -- See mean.
);

CREATE TABLE history_rows (  -- Storage behind score_history: each raw result once, however many revisions share it.
    part VARCHAR,  -- See history_cells.
    sample_id VARCHAR,  -- The case.
    seed VARCHAR,  -- Tells a model's videos of one case apart; NULL where the case has one, unnamed. One that was never made is absent 1, absent 2 and so on.
    status VARCHAR,  -- scored, not_applicable, failed or missing. Only scored rows have numbers.
    reason VARCHAR,  -- Stable code for why there is no score.
    message VARCHAR,  -- What happened and what to do about it.
    raw DOUBLE,  -- The metric in its own unit.
    flags VARCHAR[],  -- Reasons to look twice, such as frozen. They change no number. NULL if not looked for.
    details JSON,  -- Per-pair, per-threshold or per-window values behind the score.
    width INTEGER,  -- Of the video, in pixels; NULL if it could not be read.
    height INTEGER,  -- In pixels.
    frames INTEGER,  -- Number of frames.
    fps DOUBLE  -- The container's frame rate, or else the case's.
);

CREATE VIEW score_history AS  -- The columns of scores after a revision, for every revision published or imported.
SELECT
    revision, model, suite, sample_id, metric, status, reason, message, raw,
    CASE WHEN raw IS NOT NULL THEN
        least(1, greatest(0, score_0 + ((raw - mean) / std - anchor_0) / (anchor_1 - anchor_0) * (score_1 - score_0)))
    END AS normalized,  -- Calibrated to [0, 1]; higher is better.
    official, protocol, fingerprint, details, seed, flags
FROM history_rows JOIN history_cells USING (part);

CREATE VIEW scores AS  -- One row per model, case, seed and metric under the current revision. Stale cells have no rows.
SELECT * EXCLUDE (revision) FROM score_history WHERE revision = (SELECT revision FROM protocols WHERE is_current);

CREATE VIEW frame_value_history AS  -- The rows of frame_values, for every revision.
SELECT
    revision, model, suite, sample_id, seed, metric,
    series,  -- Which of the metric's lists it is, such as pair_medians.
    round(position)::INTEGER AS frame,  -- The frame, from 0, at which its pair or window starts.
    position / fps AS seconds,  -- When that frame is shown; NULL if the video has no frame rate.
    value  -- In the series' own unit; NULL for a skipped pair.
FROM (
    SELECT *, unnest(numbers) AS value, unnest(coalesce(starts, range(len(numbers)))) / stretch AS position
    FROM (
        SELECT revision, model, suite, sample_id, seed, metric, series, fps,
            try_cast(details -> series AS DOUBLE[]) AS numbers,
            try_cast(details -> series_frames AS DOUBLE[]) AS starts,
            coalesce(try_cast(details -> 'stretch_factor' AS DOUBLE), 1) AS stretch
        FROM history_rows JOIN history_cells USING (part)
        JOIN (SELECT revision, metric, unnest(series) AS series, series_frames FROM metrics) USING (revision, metric)
        WHERE status = 'scored'));

CREATE VIEW frame_values AS  -- One row per value along a clip, for the scores of the current revision.
SELECT * EXCLUDE (revision) FROM frame_value_history WHERE revision = (SELECT revision FROM protocols WHERE is_current);

CREATE TABLE stored_revisions (  -- Storage: each revision as the store holds it, so that either can restore the other.
    revision VARCHAR,  -- See protocols.
    record JSON,  -- Its file.
    cases VARCHAR,  -- Its part of case_rows.
    digest VARCHAR  -- Changes when its rows here must be written again.
);

CREATE TABLE case_rows (  -- Storage behind case_history.
    part VARCHAR,  -- See stored_revisions.
    suite VARCHAR,  -- The case's suite.
    sample_id VARCHAR,  -- The case.
    input_path VARCHAR,  -- The conditioning image or video; relative to the workspace when inside it.
    input_sha256 VARCHAR,  -- Hash of the input when it was published; NULL if it was absent or not the manifest's.
    prompt VARCHAR,  -- The generation prompt.
    prompt_source VARCHAR,  -- The manifest key that the prompt came from.
    style VARCHAR,  -- Stratum, such as photorealistic.
    motion_category VARCHAR,  -- Stratum, such as rigid.
    environment VARCHAR,  -- Stratum.
    scene VARCHAR,  -- Stratum.
    mask_path VARCHAR,  -- Its masks, if they were there when it was published.
    seeds INTEGER,  -- How many videos of it each ranked model owes. With 0, their videos of it enter no mean.
    excused VARCHAR[]  -- In an import: the metrics that a report may call not applicable here at no cost.
);

CREATE VIEW case_history AS  -- One row per revision and case: the cases and strata that it was published with.
SELECT revision, case_rows.* EXCLUDE (part) FROM case_rows JOIN stored_revisions ON part = cases;

CREATE VIEW cases AS  -- One row per case of the current revision or of an imported report.
SELECT case_history.* EXCLUDE (revision) FROM case_history JOIN protocols USING (revision) WHERE is_current OR imported
QUALIFY row_number() OVER (PARTITION BY suite, sample_id ORDER BY imported, revision) = 1;

CREATE TABLE video_parts (  -- Storage behind video_history: one row per revision, model and suite.
    revision VARCHAR,  -- See protocols.
    model VARCHAR,  -- The model's name.
    suite VARCHAR,  -- The case's suite.
    part VARCHAR,  -- Its rows in video_rows.
    read_as VARCHAR  -- The model's starts_from, true_fps, skip_frames and crop, as TOML. NULL if it has none.
);

CREATE TABLE video_rows (  -- Storage behind video_history.
    part VARCHAR,  -- See video_parts.
    sample_id VARCHAR,  -- The case.
    path VARCHAR,  -- A file or a folder of frames; relative to the workspace when inside it. NULL for a video that is only owed.
    sha256 VARCHAR,  -- Hash of its content.
    width INTEGER,  -- In pixels; NULL if it has not been read.
    height INTEGER,  -- In pixels.
    frames INTEGER,  -- Number of frames.
    fps DOUBLE,  -- The container's frame rate, or else the case's.
    evidence JSON,  -- Key of its cached evidence, by stage. Empty while its cells are stale.
    seed VARCHAR  -- Tells a model's videos of one case apart; NULL where the case has one, unnamed.
);

CREATE VIEW video_history AS  -- One row per revision and video. The file may have changed since.
SELECT revision, model, suite, video_rows.* EXCLUDE (part), read_as FROM video_rows JOIN video_parts USING (part)
WHERE path IS NOT NULL;

CREATE VIEW videos AS  -- One row per video of the current revision.
SELECT * EXCLUDE (revision) FROM video_history WHERE revision = (SELECT revision FROM protocols WHERE is_current);

CREATE TABLE pair_history (  -- The rows of pairs, for every revision.
    revision VARCHAR,  -- See protocols.
    suite VARCHAR,  -- The case's suite.
    metric VARCHAR,  -- The only metric that higher and lower refer to.
    position INTEGER,  -- 1 is the widest gap.
    sample_id VARCHAR,  -- The case.
    gap DOUBLE,  -- high_normalized less low_normalized.
    high_model VARCHAR,  -- The model with the higher score.
    high_raw DOUBLE,  -- Its raw value.
    high_normalized DOUBLE,  -- Its score.
    low_model VARCHAR,  -- The model with the lower score.
    low_raw DOUBLE,  -- Its raw value.
    low_normalized DOUBLE,  -- Its score.
    official BOOLEAN,  -- As in scores.
    verification JSON,  -- How each first frame matched the input: {"high": {"method", ...}, "low": {...}}.
    high_seed VARCHAR,  -- Of a model's seeds, a pair shows the one with the median score.
    low_seed VARCHAR  -- See high_seed.
);

CREATE VIEW pairs AS  -- The widest gaps between two models on one case, per suite and metric. Verified pairs only.
SELECT * EXCLUDE (revision) FROM pair_history WHERE revision = (SELECT revision FROM protocols WHERE is_current);
