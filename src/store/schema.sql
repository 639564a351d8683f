-- Store format 1. These statements never change: `migrations/mod.rs` lists the steps that follow them, which add, alter
-- and drop tables. Times are milliseconds since 1970, and ids are 64-bit hashes.

-- Positions of the stages, and other single values.
CREATE TABLE marks (name TEXT PRIMARY KEY, value ANY NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE projects (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE) STRICT;

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    role TEXT,
    title TEXT
) STRICT;

-- Sealed gzip files. One that is not `live` is being written or replaced, and can be deleted.
CREATE TABLE segments (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, bytes INTEGER NOT NULL, live INTEGER NOT NULL) STRICT;

-- Row numbers are never reused, so one number tells how far a stage has come.
CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key INTEGER NOT NULL UNIQUE,
    name TEXT NOT NULL,
    session INTEGER NOT NULL REFERENCES sessions,
    project INTEGER NOT NULL REFERENCES projects,
    client TEXT NOT NULL,
    speaker TEXT NOT NULL,
    manner TEXT NOT NULL,
    time INTEGER NOT NULL,
    -- For search: how many terms it has, whether it ends in a question, and whether its vectors are made.
    terms INTEGER NOT NULL DEFAULT 0,
    asks INTEGER NOT NULL DEFAULT false,
    embedded INTEGER NOT NULL DEFAULT false,
    -- Once sealed: the file, the offset of the gzip member, and the line within the member.
    segment INTEGER REFERENCES segments,
    member INTEGER,
    line INTEGER
) STRICT;
CREATE INDEX turns_by_session ON turns (session);
CREATE INDEX turns_by_segment ON turns (segment, time);
CREATE INDEX turns_to_embed ON turns (time, project) WHERE NOT embedded;

-- The text of turns that are not sealed yet. It is separate from `turns`, so that sealing frees whole pages.
CREATE TABLE recent (turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE, text TEXT NOT NULL) STRICT;

CREATE VIRTUAL TABLE turn_terms USING fts5 (terms, content = '', columnsize = 0, tokenize = 'ascii');
INSERT INTO turn_terms (turn_terms, rank) VALUES ('secure-delete', 1);
CREATE VIRTUAL TABLE turn_term_places USING fts5vocab (turn_terms, instance);

CREATE TABLE passages (
    id INTEGER PRIMARY KEY,
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    start INTEGER NOT NULL,
    vector BLOB NOT NULL
) STRICT;
CREATE INDEX passages_by_turn ON passages (turn);

-- Search keeps facts about turns in memory, and reads them all again when this mark changes.
INSERT INTO marks VALUES ('search_generation', random());
CREATE TRIGGER turn_deleted AFTER DELETE ON turns
BEGIN REPLACE INTO marks VALUES ('search_generation', random()); END;
CREATE TRIGGER turn_moved AFTER UPDATE OF session, project, time ON turns
BEGIN REPLACE INTO marks VALUES ('search_generation', random()); END;

CREATE TABLE claims (
    -- The order of arrival, never reused.
    arrival INTEGER PRIMARY KEY AUTOINCREMENT,
    id INTEGER NOT NULL UNIQUE,
    -- The key of the turn that it was said in, which may be gone.
    turn INTEGER,
    -- Whether it outlives a rebuild: it has no turn to come from, or the user has acted on it.
    pinned INTEGER NOT NULL,
    -- 0: not compared with other claims yet; 1: compared without vectors; 2: compared with them.
    compared INTEGER NOT NULL DEFAULT 0,
    body TEXT NOT NULL,
    vector BLOB
) STRICT;
CREATE INDEX claims_to_compare ON claims (compared) WHERE compared < 2;
CREATE INDEX claims_by_turn ON claims (turn);

-- Whatever caches claims in memory reads them all again when this mark changes.
CREATE TRIGGER claim_deleted AFTER DELETE ON claims
BEGIN REPLACE INTO marks VALUES ('claims_generation', random()); END;
CREATE TRIGGER claim_changed AFTER UPDATE OF body, vector ON claims
WHEN new.body != old.body OR (new.vector IS NULL AND old.vector IS NOT NULL)
BEGIN REPLACE INTO marks VALUES ('claims_generation', random()); END;

CREATE TABLE links (
    earlier INTEGER NOT NULL REFERENCES claims (id) ON DELETE CASCADE,
    later INTEGER NOT NULL REFERENCES claims (id) ON DELETE CASCADE,
    relation TEXT NOT NULL,
    strength REAL NOT NULL,
    PRIMARY KEY (later, earlier)
) STRICT, WITHOUT ROWID;
CREATE INDEX links_by_earlier ON links (earlier);

-- Links as a remote has them. They outrank our own, so that every copy plays the same ones.
CREATE TABLE shared_links (
    earlier INTEGER NOT NULL REFERENCES claims (id) ON DELETE CASCADE,
    later INTEGER NOT NULL REFERENCES claims (id) ON DELETE CASCADE,
    relation TEXT NOT NULL,
    strength REAL NOT NULL,
    PRIMARY KEY (later, earlier)
) STRICT, WITHOUT ROWID;
CREATE INDEX shared_links_by_earlier ON shared_links (earlier);

-- A language model's review of a turn, by the turn's key. Format 2 converts these to reflections.
CREATE TABLE reviews (turn INTEGER PRIMARY KEY, fingerprint INTEGER, body TEXT NOT NULL) STRICT;
CREATE INDEX reviews_by_fingerprint ON reviews (fingerprint);

-- The reviews' links, which outrank the local ones. Format 2 replaces this table, and format 3 the view below.
CREATE TABLE rulings (
    earlier INTEGER NOT NULL,
    later INTEGER NOT NULL,
    relation TEXT,
    strength REAL NOT NULL,
    review INTEGER NOT NULL REFERENCES reviews ON DELETE CASCADE,
    PRIMARY KEY (later, earlier)
) STRICT, WITHOUT ROWID;
CREATE INDEX rulings_by_review ON rulings (review);

CREATE VIEW links_in_force AS
SELECT * FROM shared_links UNION ALL
SELECT * FROM (
    SELECT earlier, later, relation, strength FROM rulings
    WHERE relation IS NOT NULL AND earlier IN (SELECT id FROM claims) AND later IN (SELECT id FROM claims)
    UNION ALL
    SELECT * FROM links WHERE NOT EXISTS (SELECT 1 FROM rulings WHERE later = links.later AND earlier = links.earlier)
) WHERE (later, earlier) NOT IN (SELECT later, earlier FROM shared_links);

-- The user's turns that wait for the language model. Format 2 replaces this with `reflection_queue`.
CREATE TABLE review_queue (turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE, failures INTEGER NOT NULL) STRICT;

-- A language model's summaries of conversations, and the tokens that it used on each day.
CREATE TABLE outlines (session TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT;
CREATE TABLE spending (
    day TEXT PRIMARY KEY,
    requests INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE actions (id INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;

-- How far each chat file has been read. Losing these costs only the time to read the files again.
CREATE TABLE cursors (
    path BLOB PRIMARY KEY,
    -- A hash of the file's size, times and inode, once it has been read to its end.
    stamp INTEGER,
    format TEXT,
    troubled INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX cursors_by_format ON cursors (format);
CREATE INDEX troubled_cursors ON cursors (path) WHERE troubled;

CREATE TABLE digests (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    project TEXT NOT NULL,
    ended INTEGER NOT NULL,
    -- The last turn that it covers.
    upto INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX digests_by_project ON digests (project, ended);
CREATE INDEX digests_by_time ON digests (ended);

-- The memories that each conversation has been told. The row number is the order of the last change.
CREATE TABLE told (id INTEGER PRIMARY KEY, session TEXT NOT NULL UNIQUE, body TEXT NOT NULL) STRICT;

-- The latest prompts, and which memories each was given.
CREATE TABLE injections (id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL) STRICT;
-- Each revision of a Markdown file, and the hashes of its entries with the range of revisions that held each.
CREATE TABLE mirror_revisions (number INTEGER PRIMARY KEY, id INTEGER NOT NULL UNIQUE, file INTEGER NOT NULL) STRICT;
CREATE TABLE mirror_entries (
    file INTEGER NOT NULL,
    memory INTEGER NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER,
    written TEXT NOT NULL,
    PRIMARY KEY (file, memory, since)
) STRICT, WITHOUT ROWID;
