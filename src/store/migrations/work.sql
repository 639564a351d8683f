-- Steps of work are turns whose speaker is 'tool'. A digest now sums them up too, so each is made again.
CREATE INDEX steps_by_session ON turns (session) WHERE speaker = 'tool';
CREATE INDEX spoken_by_project ON turns (project) WHERE speaker != 'tool';
DELETE FROM digests;
DELETE FROM marks WHERE name = 'digest_position';
CREATE INDEX digests_by_branch ON digests (project, body ->> '$.work.branch', ended);
