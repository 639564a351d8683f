CREATE TABLE reflections (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, by TEXT NOT NULL, refused TEXT NOT NULL) STRICT;

-- The turns that each reflection has read, by key, and the claims and actions that it made. Any of these may be gone.
CREATE TABLE reflected_turns (
    turn INTEGER PRIMARY KEY,
    reflection INTEGER NOT NULL REFERENCES reflections ON DELETE CASCADE
) STRICT;
CREATE INDEX reflected_turns_by_reflection ON reflected_turns (reflection);
CREATE TABLE reflected_records (
    reflection INTEGER NOT NULL REFERENCES reflections ON DELETE CASCADE,
    record INTEGER NOT NULL,
    PRIMARY KEY (reflection, record)
) STRICT, WITHOUT ROWID;

-- The reflections' links, which outrank the local ones. With no relation, both claims are true. Either may be gone.
DROP TABLE rulings;
CREATE TABLE rulings (
    earlier INTEGER NOT NULL,
    later INTEGER NOT NULL,
    relation TEXT,
    strength REAL NOT NULL,
    reflection INTEGER NOT NULL REFERENCES reflections ON DELETE CASCADE,
    PRIMARY KEY (later, earlier, reflection)
) STRICT, WITHOUT ROWID;
CREATE INDEX rulings_by_earlier ON rulings (earlier);
CREATE INDEX rulings_by_reflection ON rulings (reflection);

-- The user's turns that wait to be sent automatically. One that the model fails on is set aside.
CREATE TABLE reflection_queue (
    turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    set_aside INTEGER NOT NULL
) STRICT;
INSERT INTO reflection_queue SELECT turn, failures >= 2 FROM review_queue;
DROP TABLE review_queue;
UPDATE marks SET name = replace(name, 'review_', 'reflect_') WHERE name GLOB 'review_*';

CREATE INDEX user_turns_by_project ON turns (project, time) WHERE speaker = 'user';
