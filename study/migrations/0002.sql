-- The declaration of study/task.py as JSON. NULL is the preset qa.
ALTER TABLE study ADD COLUMN task TEXT;

-- JSON objects: what else is shown of an answer, and the subgroups that it is in.
ALTER TABLE answer ADD COLUMN fields TEXT;
ALTER TABLE answer ADD COLUMN groups TEXT;
-- Whether annotators see a pair's B first.
ALTER TABLE answer ADD COLUMN swapped INTEGER NOT NULL DEFAULT 0;

-- A criterion is its place in the task. A value's column has no type, so that a class stays a text
-- and a grade a number. No row: not asked. A NULL verdict: asked, no verdict. Draw 0 is the answer.
CREATE TABLE new_verdict (
    labeler INTEGER NOT NULL REFERENCES labeler (key),
    criterion INTEGER NOT NULL DEFAULT 0,
    answer INTEGER NOT NULL REFERENCES answer (key),
    draw INTEGER NOT NULL,
    verdict,
    score REAL,
    reason TEXT,
    request TEXT,
    prompt TEXT,
    reply TEXT,
    -- A pair's verdict in each order, both given for the original A and B.
    in_order,
    reversed,
    -- Verdicts asked for because their answer is in the sample do not stand for themselves.
    -- NULL where nobody knows, as for an imported one.
    asked_for TEXT CHECK (asked_for IN ('population', 'sample')),
    PRIMARY KEY (labeler, criterion, answer, draw)
);
INSERT INTO new_verdict (labeler, answer, draw, verdict, score, reason, request, prompt, reply)
SELECT labeler, answer, draw, verdict, score, reason, request, prompt, reply FROM verdict;
DROP TABLE verdict;
ALTER TABLE new_verdict RENAME TO verdict;
CREATE INDEX verdict_by_request ON verdict (labeler, request) WHERE request IS NOT NULL;

-- A NULL label is a skip if skipped, and otherwise a retraction.
CREATE TABLE new_label (
    event INTEGER PRIMARY KEY,
    answer INTEGER NOT NULL REFERENCES answer (key),
    annotator TEXT NOT NULL REFERENCES annotator (name),
    criterion INTEGER NOT NULL DEFAULT 0,
    label,
    skipped INTEGER NOT NULL CHECK (NOT skipped OR label IS NULL),
    note TEXT,
    seconds REAL,
    origin TEXT,
    arrived_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    -- When the annotator gave it, where the server or the file says.
    given_at TEXT
);
INSERT INTO new_label (event, answer, annotator, label, skipped, note, seconds, origin, arrived_at)
SELECT event, answer, annotator, label, skipped, note, seconds, origin, arrived_at FROM label;
UPDATE new_label SET given_at = substr(origin, instr(origin, 'T') - 10)
WHERE origin GLOB 'label-studio *T*Z';
DROP VIEW latest_label;
DROP TABLE label;
ALTER TABLE new_label RENAME TO label;
CREATE INDEX label_by_answer ON label (answer, annotator, criterion, event);
CREATE TRIGGER label_is_never_updated BEFORE UPDATE ON label
BEGIN SELECT RAISE(ABORT, 'labels are append-only'); END;
CREATE TRIGGER label_is_never_deleted BEFORE DELETE ON label
BEGIN SELECT RAISE(ABORT, 'labels are append-only'); END;
CREATE VIEW latest_label AS SELECT * FROM label
WHERE event IN (SELECT max(event) FROM label GROUP BY answer, annotator, criterion);

-- Origins already read, so that reading an old file again cannot undo a later edit.
CREATE TABLE new_label_receipt (
    answer INTEGER NOT NULL REFERENCES answer (key),
    annotator TEXT NOT NULL REFERENCES annotator (name),
    criterion INTEGER NOT NULL DEFAULT 0,
    origin TEXT NOT NULL,
    PRIMARY KEY (answer, annotator, criterion, origin)
) WITHOUT ROWID;
INSERT INTO new_label_receipt (answer, annotator, origin)
SELECT answer, annotator, origin FROM label_receipt;
DROP TABLE label_receipt;
ALTER TABLE new_label_receipt RENAME TO label_receipt;

-- Whether a sampled answer goes to every annotator, whatever the vote plan.
ALTER TABLE sampled ADD COLUMN overlap INTEGER NOT NULL DEFAULT 0;

-- What a correction took back, as JSON. `name` is a labeler's, a detector's or an annotator's.
-- An answer's kind is 'text' if its labels went with it.
CREATE TABLE replaced (
    answer INTEGER REFERENCES answer (key),
    kind TEXT NOT NULL CHECK (kind IN ('text', 'answer', 'verdict', 'score', 'labeler', 'annotator')),
    name TEXT,
    criterion INTEGER,
    before TEXT NOT NULL,
    replaced_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
);

-- Someone whose labels were withdrawn may come back as another source.
DROP TRIGGER annotator_source_is_fixed;
CREATE TRIGGER annotator_source_is_fixed BEFORE UPDATE OF source ON annotator
WHEN (SELECT origin FROM label WHERE annotator = old.name ORDER BY event DESC) IS NOT 'withdrawn'
BEGIN SELECT RAISE(ABORT, 'an annotator''s source is fixed'); END;
