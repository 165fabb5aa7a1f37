"""Chapters 2 and 5: language."""
