-- Verdicts that were asked for because their answer is in the sample do not stand for themselves.
-- NULL where nobody knows, as for an imported verdict.
ALTER TABLE verdict ADD COLUMN asked_for TEXT CHECK (asked_for IN ('population', 'sample'));
