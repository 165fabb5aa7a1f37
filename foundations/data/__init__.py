"""Every format that is read or written, and the named data sets."""
