"""Step 5: refuse, skip or point out the values that would make the graphs meaningless."""
