-- When a card's hold ends. NULL while it lasts until the owner acts: the contact asked for a person.
ALTER TABLE cards ADD COLUMN held_until REAL;
UPDATE cards SET held_until = raised_at + 86400
WHERE hold IS NOT NULL AND (hold != 'wants_person' OR state = 'claimed');
