-- Format 1 was redacted by fewer rules. No patterns have this hash, so erasing goes over all that is stored once.
REPLACE INTO marks SELECT 'cleaned_for_patterns', 0 WHERE EXISTS (SELECT 1 FROM turns) OR EXISTS (SELECT 1 FROM claims);
