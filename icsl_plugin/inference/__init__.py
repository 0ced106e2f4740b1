"""Questions asked of a fit: how sure, how sound, and who differs from whom."""
