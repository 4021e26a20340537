-- When to remind the owner of a title that is held closed. NULL if no reminder is due.
ALTER TABLE possible_titles ADD COLUMN remind_at REAL;
