"""Layouts and static pictures."""
