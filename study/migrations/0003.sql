-- Whether `sample --close` ended the round before this answer had all its votes.
ALTER TABLE sampled ADD COLUMN closed INTEGER NOT NULL DEFAULT 0;
