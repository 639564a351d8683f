-- Format 1 was redacted by fewer rules. No set of patterns hashes to 0, so erasing redacts all stored text again.
REPLACE INTO marks SELECT 'cleaned_for_patterns', 0 WHERE EXISTS (SELECT 1 FROM turns) OR EXISTS (SELECT 1 FROM claims);
