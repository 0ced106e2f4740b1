"""Step 4: give the same moment the same row in everyone."""
