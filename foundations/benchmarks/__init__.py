"""Times our tools against peers on the same work."""
