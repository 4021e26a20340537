-- Since when its body has waited, so that retention can delete it. The next sweep fills in a NULL.
ALTER TABLE telegram_notices ADD COLUMN queued_at REAL;
