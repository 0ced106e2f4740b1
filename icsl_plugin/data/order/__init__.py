"""Step 3: find the time stamps, and put each individual's rows in their order."""
