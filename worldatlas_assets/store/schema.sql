-- The tables of results.duckdb that the publisher fills. A trailing comment becomes the comment of
-- its column, or of its table on a CREATE line.

CREATE TABLE workspace (  -- One row: what this file is and when it was built.
    format_version INTEGER,  -- Version of this file's layout.
    published_at TIMESTAMP,  -- When this file was built, in UTC.
    synthetic BOOLEAN  -- True in the demo, whose clips are drawn by code.
);

CREATE TABLE scores (  -- One row per model, case and metric under the current protocol. Stale cells have no rows.
    model VARCHAR,  -- Name of the model's predictions folder.
    suite VARCHAR,  -- The case's suite.
    sample_id VARCHAR,  -- The case.
    metric VARCHAR,  -- Metric name; see metrics.
    status VARCHAR,  -- scored, not_applicable, failed or missing. Only scored rows have numbers.
    reason VARCHAR,  -- Stable code for why there is no score.
    message VARCHAR,  -- What happened and what to do about it.
    raw DOUBLE,  -- The metric in its own unit.
    normalized DOUBLE,  -- Calibrated to [0, 1]; higher is better.
    official BOOLEAN,  -- True only under the unmodified official protocol with the publishers' weights.
    protocol VARCHAR,  -- Name of the protocol; see protocols for its overrides.
    fingerprint VARCHAR,  -- Hash of the metric's parameters, weights, implementation and calibration.
    details JSON  -- Per-pair, per-threshold or per-window values behind the score.
);

CREATE TABLE history_cells (  -- Storage behind score_history: the cells of every revision.
    revision VARCHAR,  -- See protocols.
    model VARCHAR,  -- As in scores.
    suite VARCHAR,  -- As in scores.
    metric VARCHAR,  -- As in scores.
    official BOOLEAN,  -- As in scores.
    protocol VARCHAR,  -- As in scores.
    part VARCHAR  -- Its rows in history_rows, or NULL when they are those in scores.
);

CREATE TABLE history_rows (  -- Storage behind score_history: rows that scores does not hold, each once.
    part VARCHAR,  -- See history_cells.
    sample_id VARCHAR,  -- As in scores.
    status VARCHAR,  -- As in scores.
    reason VARCHAR,  -- As in scores.
    message VARCHAR,  -- As in scores.
    raw DOUBLE,  -- As in scores.
    normalized DOUBLE,  -- As in scores.
    fingerprint VARCHAR,  -- As in scores.
    details JSON  -- As in scores.
);

CREATE VIEW score_history AS  -- The columns of scores after a revision, for every revision published or imported.
SELECT
    c.revision,  -- See protocols.
    c.model,  -- As in scores.
    c.suite,  -- As in scores.
    r.sample_id,  -- As in scores.
    c.metric,  -- As in scores.
    r.status,  -- As in scores.
    r.reason,  -- As in scores.
    r.message,  -- As in scores.
    r.raw,  -- As in scores.
    r.normalized,  -- As in scores.
    c.official,  -- As in scores.
    c.protocol,  -- As in scores.
    r.fingerprint,  -- As in scores.
    r.details  -- As in scores.
FROM history_cells c JOIN history_rows r USING (part)
UNION ALL
SELECT c.revision, c.model, c.suite, s.sample_id, c.metric, s.status, s.reason, s.message, s.raw,
    s.normalized, c.official, c.protocol, s.fingerprint, s.details
FROM history_cells c JOIN scores s USING (model, suite, metric)
WHERE c.part IS NULL;

CREATE TABLE protocols (  -- One row per revision of the protocol that was ever published or imported.
    revision VARCHAR,  -- Short unique name, such as preview-1a2b3c4d.
    protocol VARCHAR,  -- Name of the protocol.
    is_current BOOLEAN,  -- True for the revision that scores holds.
    imported BOOLEAN,  -- True for scores that were read from upstream's reports.
    official BOOLEAN,  -- True when every score of this revision is official.
    unofficial_because VARCHAR,  -- Why not, in a sentence.
    first_published_at TIMESTAMP,  -- In UTC.
    parameters JSON,  -- Every parameter, by dotted key.
    weights JSON  -- The sha256 of each checkpoint, or null where it was absent.
);

CREATE TABLE metrics (  -- One row per revision and metric.
    revision VARCHAR,  -- See protocols.
    metric VARCHAR,  -- Metric name.
    dimension VARCHAR,  -- The dimension whose mean it enters.
    fingerprint VARCHAR,  -- As in scores.
    official BOOLEAN  -- As in scores.
);

CREATE TABLE cells (  -- One row per revision, model, suite and metric, stale ones included.
    revision VARCHAR,  -- See protocols.
    model VARCHAR,  -- As in scores.
    suite VARCHAR,  -- As in scores.
    metric VARCHAR,  -- As in scores.
    cases INTEGER,  -- Cases that the manifest has in this suite.
    stale BOOLEAN,  -- True when the cell's scores are outdated or not computed yet, and so left out.
    why VARCHAR  -- Why it is stale.
);

CREATE TABLE cases (  -- One row per case of the manifest or of an imported report.
    suite VARCHAR,  -- As in scores.
    sample_id VARCHAR,  -- As in scores.
    input_path VARCHAR,  -- The conditioning image or video; relative to the workspace when inside it.
    input_sha256 VARCHAR,  -- Hash of the input when it was published; NULL if it was absent or not the manifest's.
    prompt VARCHAR,  -- The generation prompt.
    prompt_source VARCHAR,  -- The manifest key that the prompt came from.
    style VARCHAR,  -- Stratum, such as photorealistic.
    motion_category VARCHAR,  -- Stratum, such as rigid.
    environment VARCHAR,  -- Stratum.
    scene VARCHAR  -- Stratum.
);

CREATE TABLE videos (  -- One row per video behind the current scores.
    model VARCHAR,  -- As in scores.
    suite VARCHAR,  -- As in scores.
    sample_id VARCHAR,  -- As in scores.
    path VARCHAR,  -- A file or a folder of frames; relative to the workspace when inside it.
    sha256 VARCHAR,  -- Hash of its content.
    width INTEGER,  -- In pixels; NULL if it could not be read.
    height INTEGER,  -- In pixels.
    frames INTEGER,  -- Number of frames.
    fps DOUBLE,  -- The container's frame rate.
    evidence JSON  -- Key of its cached evidence, by stage.
);

CREATE TABLE pairs (  -- The widest gaps between two models on one case, per suite and metric. Verified pairs only.
    suite VARCHAR,  -- As in scores.
    metric VARCHAR,  -- The only metric that higher and lower refer to.
    position INTEGER,  -- 1 is the widest gap.
    sample_id VARCHAR,  -- As in scores.
    gap DOUBLE,  -- high_normalized less low_normalized.
    high_model VARCHAR,  -- The model with the higher score.
    high_raw DOUBLE,  -- Its raw value.
    high_normalized DOUBLE,  -- Its score.
    low_model VARCHAR,  -- The model with the lower score.
    low_raw DOUBLE,  -- Its raw value.
    low_normalized DOUBLE,  -- Its score.
    official BOOLEAN,  -- As in scores.
    verification JSON  -- How each first frame matched the input: {"high": {"method", ...}, "low": {...}}.
);
