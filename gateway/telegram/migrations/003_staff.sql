-- The ids of the chats that a notice for staff shows, as JSON. They are checked again before it is delivered.
ALTER TABLE telegram_notices ADD COLUMN about TEXT;
