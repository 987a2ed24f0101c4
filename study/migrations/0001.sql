CREATE TABLE study (
    uid TEXT NOT NULL,
    revision INTEGER NOT NULL
);
INSERT INTO study VALUES (lower(hex(randomblob(16))), 0);

CREATE TABLE note (
    topic TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (topic, key)
);

CREATE TABLE system (
    name TEXT PRIMARY KEY,
    model TEXT,
    shots INTEGER,
    style TEXT,
    variant_of TEXT REFERENCES system (name),
    experiment TEXT,
    settings TEXT NOT NULL
);

-- A question is its id: each answer holds the wording and references that its system was given.
CREATE TABLE answer (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    system TEXT NOT NULL REFERENCES system (name),
    dataset TEXT NOT NULL,
    question_id TEXT NOT NULL,
    in_frame INTEGER NOT NULL,
    words INTEGER NOT NULL,
    question TEXT NOT NULL,
    refs TEXT NOT NULL,
    text TEXT NOT NULL
);

CREATE TABLE generation (
    answer INTEGER NOT NULL REFERENCES answer (key),
    draw INTEGER NOT NULL,
    text TEXT NOT NULL,
    tokens INTEGER,
    truncated INTEGER NOT NULL,
    details TEXT NOT NULL,
    logprobs BLOB,
    token_gram BLOB,
    draw_gram BLOB,
    PRIMARY KEY (answer, draw)
);

CREATE TABLE labeler (
    key INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    settings TEXT NOT NULL,
    labels_before INTEGER NOT NULL,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
);

-- No row: not asked. A NULL verdict: asked, no verdict. Draw 0 is the answer itself.
CREATE TABLE verdict (
    labeler INTEGER NOT NULL REFERENCES labeler (key),
    answer INTEGER NOT NULL REFERENCES answer (key),
    draw INTEGER NOT NULL,
    verdict TEXT CHECK (verdict IN ('correct', 'incorrect', 'refuse')),
    score REAL,
    reason TEXT,
    request TEXT,
    prompt TEXT,
    reply TEXT,
    PRIMARY KEY (labeler, answer, draw)
);
CREATE INDEX verdict_by_request ON verdict (labeler, request) WHERE request IS NOT NULL;

CREATE TABLE detector (
    key INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    settings TEXT NOT NULL
);

CREATE TABLE score (
    detector INTEGER NOT NULL REFERENCES detector (key),
    answer INTEGER NOT NULL REFERENCES answer (key),
    draw INTEGER NOT NULL,
    value REAL,
    reason TEXT,
    PRIMARY KEY (detector, answer, draw)
) WITHOUT ROWID;

CREATE TABLE design (
    one INTEGER PRIMARY KEY CHECK (one = 1),
    settings TEXT NOT NULL,
    labelers_when_unsealed INTEGER
);

CREATE TABLE frame (
    answer INTEGER PRIMARY KEY REFERENCES answer (key),
    rank INTEGER NOT NULL,
    cell INTEGER NOT NULL
);

CREATE TABLE sampled (
    answer INTEGER PRIMARY KEY REFERENCES frame (answer),
    batch INTEGER NOT NULL,
    arm TEXT NOT NULL CHECK (arm IN ('uniform', 'stratified')),
    position INTEGER NOT NULL UNIQUE,
    holdout INTEGER NOT NULL
);

CREATE TABLE annotator (
    name TEXT PRIMARY KEY,
    source TEXT NOT NULL CHECK (source IN ('human', 'model', 'simulated')),
    role TEXT NOT NULL CHECK (role IN ('annotator', 'tie-breaker', 'adjudicator'))
);
CREATE TRIGGER annotator_source_is_fixed BEFORE UPDATE OF source ON annotator
BEGIN SELECT RAISE(ABORT, 'an annotator''s source is fixed'); END;

-- A NULL label is a skip if skipped, and otherwise a retraction.
CREATE TABLE label (
    event INTEGER PRIMARY KEY,
    answer INTEGER NOT NULL REFERENCES answer (key),
    annotator TEXT NOT NULL REFERENCES annotator (name),
    label TEXT CHECK (label IN ('correct', 'incorrect', 'refuse')),
    skipped INTEGER NOT NULL CHECK (NOT skipped OR label IS NULL),
    note TEXT,
    seconds REAL,
    origin TEXT,
    arrived_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
);
CREATE INDEX label_by_answer ON label (answer, annotator, event);
CREATE TRIGGER label_is_never_updated BEFORE UPDATE ON label
BEGIN SELECT RAISE(ABORT, 'labels are append-only'); END;
CREATE TRIGGER label_is_never_deleted BEFORE DELETE ON label
BEGIN SELECT RAISE(ABORT, 'labels are append-only'); END;

CREATE VIEW latest_label AS
SELECT * FROM label WHERE event IN (SELECT max(event) FROM label GROUP BY answer, annotator);

-- Origins already read, so that reading an old file again cannot undo a later edit.
CREATE TABLE label_receipt (
    answer INTEGER NOT NULL REFERENCES answer (key),
    annotator TEXT NOT NULL REFERENCES annotator (name),
    origin TEXT NOT NULL,
    PRIMARY KEY (answer, annotator, origin)
) WITHOUT ROWID;

CREATE TABLE set_aside (
    origin TEXT PRIMARY KEY,
    reason TEXT NOT NULL,
    content TEXT NOT NULL,
    arrived_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
);
