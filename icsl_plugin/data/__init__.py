"""From the user's tables, files and knowledge to checked arrays."""
