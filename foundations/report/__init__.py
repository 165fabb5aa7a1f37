"""Shows results: in the terminal, as figure files, and as one HTML page."""
