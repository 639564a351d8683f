-- The periods of conversations that were rewound, by a hash of the conversation's name.
CREATE TABLE withdrawals (
    session INTEGER NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER NOT NULL,
    PRIMARY KEY (session, since, until)
) STRICT, WITHOUT ROWID;

-- Format 1 also marked people who typed through a wrapper as `scripted`. Turns with signs of a person become `typed`.
UPDATE turns SET manner = 'typed' WHERE manner = 'scripted' AND client != 'api' AND session IN (
    SELECT session FROM turns WHERE speaker = 'user' GROUP BY session HAVING count(*) > 1
    UNION SELECT session FROM turns JOIN claims ON claims.turn = turns.key WHERE body ->> 'confidence' >= 0.5
);
DELETE FROM digests WHERE session IN (SELECT session FROM turns WHERE manner = 'scripted' AND client != 'api');
DELETE FROM marks WHERE name = 'digest_position';

-- Reading the transcripts that still exist again marks their turns exactly.
DELETE FROM cursors;
