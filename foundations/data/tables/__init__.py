"""Readers of tables: from a file to typed columns, and from those to features."""
