"""Incomplete rows: what stands in their holes, and how little that counts."""
