-- A card may offer a second answer beside its proposal: a redraft, or the no to a yes-or-no question.
ALTER TABLE cards ADD COLUMN other TEXT NOT NULL DEFAULT '';
ALTER TABLE cards ADD COLUMN other_kind TEXT;
ALTER TABLE cards ADD COLUMN other_terms TEXT;
-- The fact that its answer could become. NULL until a model has been asked, and empty if there is none.
ALTER TABLE cards ADD COLUMN fact TEXT;

-- The Mondays on which the weeks that have had their note began.
CREATE TABLE weekly_notes (week TEXT PRIMARY KEY) WITHOUT ROWID;
