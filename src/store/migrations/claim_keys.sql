-- What each compared claim is found by, so that a new one is compared without reading all the others.
CREATE TABLE claim_keys (
    key INTEGER NOT NULL,
    claim INTEGER NOT NULL REFERENCES claims ON DELETE CASCADE,
    PRIMARY KEY (key, claim)
) STRICT, WITHOUT ROWID;
CREATE INDEX claim_keys_by_claim ON claim_keys (claim);

-- The keys are hashes of its words, and must not outlive them.
CREATE TRIGGER claim_reworded AFTER UPDATE OF body ON claims WHEN new.body != old.body
BEGIN
    DELETE FROM claim_keys WHERE claim = new.arrival;
    UPDATE claims SET compared = 0 WHERE arrival = new.arrival;
END;

UPDATE claims SET compared = 0;
