-- The tables of bulkhead-jdbc. Times are epoch milliseconds. Text is ASCII: other characters and
-- the backslash are written as \uXXXX. An id is the SHA-256 of text that may be too long for a key.

-- A row is locked while its amounts change.
CREATE TABLE IF NOT EXISTS llm_usage_accounts (
  id VARCHAR(64) PRIMARY KEY,
  kind VARCHAR(16) NOT NULL,
  name VARCHAR NOT NULL,
  plan VARCHAR,
  lapses_at BIGINT NOT NULL -- when the last that it spent or was granted lapses
);

CREATE INDEX IF NOT EXISTS llm_usage_lapses ON llm_usage_accounts (lapses_at);

-- A counter that starts with ~ is what one replica holds for its running calls.
CREATE TABLE IF NOT EXISTS llm_usage_amounts (
  account_id VARCHAR(64) NOT NULL,
  counter_id VARCHAR(64) NOT NULL,
  slice BIGINT NOT NULL, -- -1 for a tenant's own limit
  counter VARCHAR NOT NULL,
  lapses_at BIGINT NOT NULL,
  amount BIGINT NOT NULL, -- money is in 10^-12 of the currency
  PRIMARY KEY (account_id, counter_id, slice)
);

-- Each store's latest batch, so that one which is sent again is not added again.
CREATE TABLE IF NOT EXISTS llm_usage_writers (
  id VARCHAR(36) PRIMARY KEY,
  batch BIGINT NOT NULL,
  written_at BIGINT NOT NULL
);

CREATE TABLE IF NOT EXISTS llm_usage_format (version INTEGER PRIMARY KEY);

INSERT INTO llm_usage_format (version) SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM llm_usage_format);
