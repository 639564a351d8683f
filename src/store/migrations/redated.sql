-- The claims and actions that were found to be dated in the future, and when to play them, in nanoseconds since 1970.
-- A row outlives its claim, which a rebuild or a restore may bring back.
CREATE TABLE redated (id INTEGER PRIMARY KEY, time INTEGER NOT NULL) STRICT;
