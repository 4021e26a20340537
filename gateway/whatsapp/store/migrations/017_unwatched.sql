-- While a chat may have been open with nobody at the phone. A finished scan clears it.
ALTER TABLE phones ADD COLUMN unwatched_from REAL;
ALTER TABLE phones ADD COLUMN unwatched_until REAL;
