-- When the customers' sheet was loaded, so that retention can delete an old one.
ALTER TABLE shop_customer_rows ADD COLUMN loaded_at REAL NOT NULL DEFAULT 0;
