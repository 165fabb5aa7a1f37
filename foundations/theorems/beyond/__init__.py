"""Results that are not in the book."""
