-- The lookup keys of each reconciled claim, so that a new claim finds related ones without reading them all.
CREATE TABLE claim_keys (
    key INTEGER NOT NULL,
    claim INTEGER NOT NULL REFERENCES claims ON DELETE CASCADE,
    PRIMARY KEY (key, claim)
) STRICT, WITHOUT ROWID;
CREATE INDEX claim_keys_by_claim ON claim_keys (claim);

-- The keys are hashes of a claim's words, so they must go when the words change.
CREATE TRIGGER claim_reworded AFTER UPDATE OF body ON claims WHEN new.body != old.body
BEGIN
    DELETE FROM claim_keys WHERE claim = new.arrival;
    UPDATE claims SET compared = 0 WHERE arrival = new.arrival;
END;

UPDATE claims SET compared = 0;
