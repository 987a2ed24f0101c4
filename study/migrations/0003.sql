-- Whether `sample --close` ended the round before this answer had all its votes.
ALTER TABLE sampled ADD COLUMN closed INTEGER NOT NULL DEFAULT 0;

-- How many label events the study held when an answer came.
ALTER TABLE answer ADD COLUMN labels_before INTEGER NOT NULL DEFAULT 0;

-- An answer's units, as a JSON list of [id, text]. A verdict or a label on a whole answer has an
-- empty `unit_id`.
ALTER TABLE answer ADD COLUMN units TEXT;

-- The length of a pair's second answer.
ALTER TABLE answer ADD COLUMN words_b INTEGER NOT NULL DEFAULT 0;
UPDATE answer SET words_b = words_b(fields) WHERE json_type(fields, '$.answer_b') IS NOT NULL;

-- The clock orders labels, verdicts, labelers and holdouts. A moment is one of its readings.
-- Format 2 ordered them by the count of labels, so event e gets the moment 4e, and the labelers and
-- the opening of the holdout that came before the next event get the three moments after it.
ALTER TABLE study ADD COLUMN clock INTEGER NOT NULL DEFAULT 0;
UPDATE study SET clock = 4 * (SELECT count(*) FROM label) + 4;

-- When a labeler was made, or its verdicts were last corrected; and when a verdict arrived.
ALTER TABLE labeler ADD COLUMN moment INTEGER NOT NULL DEFAULT 0;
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
    in_order,
    reversed,
    asked_for TEXT CHECK (asked_for IN ('population', 'sample')),
    moment INTEGER NOT NULL DEFAULT 0,
    unit_id TEXT NOT NULL DEFAULT '',
    -- What the judge's requests took, where that is known.
    prompt_tokens INTEGER,
    reply_tokens INTEGER,
    seconds REAL,
    PRIMARY KEY (labeler, criterion, answer, draw, unit_id)
);
INSERT INTO new_verdict SELECT *, 0, '', NULL, NULL, NULL FROM verdict;
DROP TABLE verdict;
ALTER TABLE new_verdict RENAME TO verdict;
CREATE INDEX verdict_by_request ON verdict (labeler, request) WHERE request IS NOT NULL;
UPDATE labeler SET moment = 4 * labels_before + iif(
    json_extract(settings, '$.revised_after_unsealing')
    OR (SELECT count(*) FROM labeler older WHERE older.key < labeler.key)
        >= (SELECT labelers_when_unsealed FROM design),
    3, 1
);
UPDATE labeler SET settings = json_remove(settings, '$.revised_after_unsealing')
WHERE json_extract(settings, '$.revised_after_unsealing');

-- What a labeler said when `probe` asked it again. A row goes with the verdict that it probes.
-- `side_b` says that B was the side of a pair to be reworded.
CREATE TABLE probe (
    labeler INTEGER NOT NULL,
    criterion INTEGER NOT NULL,
    answer INTEGER NOT NULL,
    draw INTEGER NOT NULL DEFAULT 0,
    unit_id TEXT NOT NULL,
    probe TEXT NOT NULL,
    side_b INTEGER NOT NULL,
    verdict,
    reason TEXT,
    reply TEXT,
    PRIMARY KEY (labeler, criterion, answer, draw, unit_id, probe),
    FOREIGN KEY (labeler, criterion, answer, draw, unit_id) REFERENCES verdict
        ON UPDATE CASCADE ON DELETE CASCADE
);

-- When an answer was sealed, and when it was opened. Both outlast its mark `holdout`.
ALTER TABLE sampled ADD COLUMN sealed_at INTEGER;
ALTER TABLE sampled ADD COLUMN opened_at INTEGER;
UPDATE sampled SET sealed_at = 0, opened_at = (
    SELECT coalesce((SELECT max(moment) FROM labeler WHERE moment % 4 = 1), 1) + 1
    FROM design WHERE labelers_when_unsealed IS NOT NULL
) WHERE holdout;
ALTER TABLE design DROP COLUMN labelers_when_unsealed;
ALTER TABLE labeler DROP COLUMN labels_before;

-- The texts that a replaced answer has had, oldest first. `shown` is NULL for the present one.
-- Versions with the same `meaning` are equivalent. An answer with no row has only version 0.
CREATE TABLE answer_version (
    key INTEGER PRIMARY KEY,
    answer INTEGER NOT NULL REFERENCES answer (key),
    version INTEGER NOT NULL,
    meaning INTEGER NOT NULL,
    shown TEXT,
    since TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
);
CREATE INDEX answer_version_by_answer ON answer_version (answer);
-- Format 2 numbered only the changes of meaning, and its sheets and tasks carry those numbers. So
-- here several texts can share a version.
INSERT INTO answer_version (answer, version, meaning, shown, since)
SELECT answer, version, version, before, since FROM (
    SELECT answer, place, before, coalesce(sum(kind = 'text') OVER earlier, 0) AS version,
        coalesce(max(replaced_at) OVER earlier, '') AS since
    FROM (
        SELECT answer, rowid AS place, kind, before, replaced_at FROM replaced
        WHERE kind IN ('text', 'answer')
        UNION ALL
        SELECT DISTINCT answer, 9e18, NULL, NULL, NULL FROM replaced WHERE kind IN ('text', 'answer')
    )
    WINDOW earlier AS (
        PARTITION BY answer ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
) ORDER BY answer, place;

-- The tasks that the study has had; empty until the first change. `meanings` gives each criterion
-- a number, as JSON. Its versions with the same number are equivalent.
CREATE TABLE task_version (
    version INTEGER PRIMARY KEY,
    declaration TEXT NOT NULL,
    meanings TEXT NOT NULL,
    moment INTEGER NOT NULL,
    since TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
);

-- What outlasts a change of the task names its criterion, since places can change.
CREATE TEMP VIEW criterion AS
SELECT entry.key AS place, json_extract(entry.value, '$.name') AS name
FROM study, json_each(coalesce(task, '{"criteria": [{"name": "correctness"}]}'), '$.criteria') entry;

-- A NULL label is a skip if skipped, and otherwise a retraction.
CREATE TABLE new_label (
    event INTEGER PRIMARY KEY,
    answer INTEGER NOT NULL REFERENCES answer (key),
    annotator TEXT NOT NULL REFERENCES annotator (name),
    criterion TEXT NOT NULL,
    label,
    skipped INTEGER NOT NULL CHECK (NOT skipped OR label IS NULL),
    note TEXT,
    seconds REAL,
    origin TEXT,
    arrived_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    given_at TEXT,
    answer_version INTEGER NOT NULL,
    task_version INTEGER NOT NULL,
    moment INTEGER NOT NULL,
    unit_id TEXT NOT NULL DEFAULT ''
);
-- What stood in format 2 is on the present text, and an earlier event on the text of its time.
-- A retraction is on the version of what it took back.
INSERT INTO new_label
SELECT event, answer, annotator, name, label, skipped, note, seconds, origin, arrived_at, given_at,
    coalesce(max(version) OVER (PARTITION BY answer, annotator, name ORDER BY event), 0), 0, 4 * event,
    ''
FROM (
    SELECT l.*, c.name, iif(l.label IS NULL AND NOT l.skipped AND l.note IS NULL, NULL, (
        SELECT max(version) FROM answer_version v WHERE v.answer = l.answer
        AND (v.since <= l.arrived_at OR l.event IN (SELECT event FROM latest_label))
    )) AS version
    FROM label l JOIN criterion c ON c.place = l.criterion
);
DROP VIEW latest_label;
DROP TRIGGER annotator_source_is_fixed;
DROP TABLE label;
CREATE INDEX label_by_answer ON new_label (answer, annotator, criterion, event);

-- Origins already read, so that reading an old file again cannot undo a later edit.
CREATE TABLE new_label_receipt (
    answer INTEGER NOT NULL REFERENCES answer (key),
    annotator TEXT NOT NULL REFERENCES annotator (name),
    criterion TEXT NOT NULL,
    origin TEXT NOT NULL,
    answer_version INTEGER NOT NULL,
    task_version INTEGER NOT NULL,
    unit_id TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (answer, annotator, criterion, unit_id, origin, answer_version, task_version)
) WITHOUT ROWID;
INSERT INTO new_label_receipt
SELECT r.answer, r.annotator, c.name, r.origin, (
    SELECT coalesce(max(answer_version) FILTER (WHERE l.origin = r.origin), max(answer_version), 0)
    FROM new_label l WHERE (l.answer, l.annotator, l.criterion) = (r.answer, r.annotator, c.name)
), 0, '' FROM label_receipt r JOIN criterion c ON c.place = r.criterion;
DROP TABLE label_receipt;

CREATE TABLE new_replaced (
    answer INTEGER REFERENCES answer (key),
    kind TEXT NOT NULL
        CHECK (kind IN ('text', 'answer', 'verdict', 'score', 'labeler', 'annotator', 'task')),
    name TEXT,
    criterion TEXT,
    before TEXT NOT NULL,
    replaced_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
);
INSERT INTO new_replaced
SELECT answer, kind, r.name, c.name, before, replaced_at
FROM replaced r LEFT JOIN criterion c ON c.place = r.criterion ORDER BY r.rowid;
DROP TABLE replaced;
DROP VIEW criterion;

-- Whether the annotator saw a pair's B as A, which is how their note then names it. They did on a
-- server and on a sheet, and only members of the team get those.
ALTER TABLE new_label ADD COLUMN sides_swapped INTEGER NOT NULL DEFAULT 0;
UPDATE new_label SET sides_swapped = 1 WHERE answer IN (SELECT key FROM answer WHERE swapped)
AND annotator IN (SELECT key FROM note WHERE topic = 'annotate.team');

ALTER TABLE new_label RENAME TO label;
ALTER TABLE new_label_receipt RENAME TO label_receipt;
ALTER TABLE new_replaced RENAME TO replaced;
-- Whom `withdraw --to` gave someone's labels: they came next under that name, with no origin.
INSERT INTO note
SELECT 'annotate.heirs', gone.annotator, json_quote((
    SELECT heir.annotator FROM label heir JOIN label own USING (answer, criterion, label)
    WHERE heir.event > gone.event AND heir.origin IS NULL AND own.annotator = gone.annotator
    ORDER BY heir.event
))
FROM (
    SELECT annotator, max(event) AS event FROM label WHERE origin = 'withdrawn' GROUP BY annotator
) gone;

-- Chats and passages are now read more fully, so an import must know to look for the older reading.
INSERT INTO note SELECT 'import.format-2', 'answers', count(*) FROM answer HAVING count(*) > 0;

CREATE TRIGGER label_is_never_updated BEFORE UPDATE ON label
BEGIN SELECT RAISE(ABORT, 'labels are append-only'); END;
CREATE TRIGGER label_is_never_deleted BEFORE DELETE ON label
BEGIN SELECT RAISE(ABORT, 'labels are append-only'); END;
CREATE TRIGGER annotator_source_is_fixed BEFORE UPDATE OF source ON annotator
WHEN (SELECT origin FROM label WHERE annotator = old.name ORDER BY event DESC) IS NOT 'withdrawn'
BEGIN SELECT RAISE(ABORT, 'an annotator''s source is fixed'); END;

CREATE VIEW unit AS
SELECT a.key AS answer, u.key AS place, json_extract(u.value, '$[0]') AS unit_id,
    json_extract(u.value, '$[1]') AS unit
FROM answer a, json_each(a.units) u;
