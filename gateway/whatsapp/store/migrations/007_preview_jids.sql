-- The jid of the notification that gave a preview. With it, previews follow their chat through a rename.
ALTER TABLE glimpses ADD COLUMN jid TEXT;
CREATE INDEX glimpses_by_jid ON glimpses (phone, jid) WHERE jid IS NOT NULL;
