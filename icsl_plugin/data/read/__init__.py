"""Step 1: from paths to one table for each file or sheet."""
