-- Japanese, Korean, Thai and Lao were indexed by whole runs of letters. An index that holds any is made again.
CREATE VIRTUAL TABLE temp.known_terms USING fts5vocab (main, turn_terms, row);
REPLACE INTO marks
SELECT 'keywords_outdated', 1 FROM temp.known_terms WHERE term GLOB '*[ก-ໟぁ-ヿ가-힣]*' LIMIT 1;
DROP TABLE temp.known_terms;
