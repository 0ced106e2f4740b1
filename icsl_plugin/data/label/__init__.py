"""Step 2: say whose each table is, and what each of its columns is."""
