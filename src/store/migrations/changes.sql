-- The ids of the latest claims and actions that were added, changed or deleted, so that what is kept in memory can
-- follow them. A link counts as part of its later claim.
CREATE TABLE record_changes (number INTEGER PRIMARY KEY, record INTEGER NOT NULL) STRICT;
INSERT INTO record_changes (record) VALUES (random());
CREATE TRIGGER change_logged AFTER INSERT ON record_changes WHEN new.number % 256 = 0
BEGIN DELETE FROM record_changes WHERE number < new.number - 4096; END;

CREATE TRIGGER log_new_claim AFTER INSERT ON claims
BEGIN INSERT INTO record_changes (record) VALUES (new.id); END;
CREATE TRIGGER log_changed_claim AFTER UPDATE OF body, vector ON claims
WHEN new.body != old.body OR new.vector IS NOT old.vector
BEGIN INSERT INTO record_changes (record) VALUES (new.id); END;
-- A ruling outlives its claims, but is in force only while it has both.
CREATE TRIGGER log_deleted_claim AFTER DELETE ON claims
BEGIN INSERT INTO record_changes (record) SELECT old.id UNION SELECT later FROM rulings WHERE earlier = old.id; END;

CREATE TRIGGER log_new_action AFTER INSERT ON actions
BEGIN INSERT INTO record_changes (record) VALUES (new.id); END;
CREATE TRIGGER log_changed_action AFTER UPDATE ON actions
BEGIN INSERT INTO record_changes (record) VALUES (new.id); END;
CREATE TRIGGER log_deleted_action AFTER DELETE ON actions
BEGIN INSERT INTO record_changes (record) VALUES (old.id); END;

CREATE TRIGGER log_new_date AFTER INSERT ON redated
BEGIN INSERT INTO record_changes (record) VALUES (new.id); END;
CREATE TRIGGER log_changed_date AFTER UPDATE ON redated
BEGIN INSERT INTO record_changes (record) VALUES (new.id); END;

-- Where a claim with a wrong date is played depends on the links to it, so those count as its own too.
CREATE TRIGGER log_new_link AFTER INSERT ON links
BEGIN INSERT INTO record_changes (record) SELECT new.later UNION ALL SELECT id FROM redated WHERE id = new.earlier; END;
CREATE TRIGGER log_deleted_link AFTER DELETE ON links
BEGIN INSERT INTO record_changes (record) SELECT old.later UNION ALL SELECT id FROM redated WHERE id = old.earlier; END;
CREATE TRIGGER log_new_shared_link AFTER INSERT ON shared_links
BEGIN INSERT INTO record_changes (record) SELECT new.later UNION ALL SELECT id FROM redated WHERE id = new.earlier; END;
CREATE TRIGGER log_deleted_shared_link AFTER DELETE ON shared_links
BEGIN INSERT INTO record_changes (record) SELECT old.later UNION ALL SELECT id FROM redated WHERE id = old.earlier; END;
CREATE TRIGGER log_new_ruling AFTER INSERT ON rulings
BEGIN INSERT INTO record_changes (record) SELECT new.later UNION ALL SELECT id FROM redated WHERE id = new.earlier; END;
CREATE TRIGGER log_deleted_ruling AFTER DELETE ON rulings
BEGIN INSERT INTO record_changes (record) SELECT old.later UNION ALL SELECT id FROM redated WHERE id = old.earlier; END;

CREATE INDEX teammates_claims ON claims (id) WHERE body ->> 'author' GLOB '@*';
CREATE INDEX teammates_actions ON actions (id) WHERE body ->> 'author' GLOB '@*';
CREATE INDEX mirror_revisions_by_file ON mirror_revisions (file, number);
CREATE INDEX mirror_entries_by_memory ON mirror_entries (memory);

-- Replaces the view of format 1 with one that finds a claim's links without scanning all claims.
DROP VIEW links_in_force;
CREATE VIEW links_in_force AS
SELECT * FROM shared_links UNION ALL
SELECT * FROM (
    SELECT earlier, later, relation, strength FROM rulings
    WHERE relation IS NOT NULL
        AND EXISTS (SELECT 1 FROM claims WHERE id = earlier) AND EXISTS (SELECT 1 FROM claims WHERE id = later)
    UNION ALL
    SELECT * FROM links WHERE NOT EXISTS (SELECT 1 FROM rulings WHERE later = links.later AND earlier = links.earlier)
) AS own WHERE NOT EXISTS (SELECT 1 FROM shared_links WHERE later = own.later AND earlier = own.earlier);
