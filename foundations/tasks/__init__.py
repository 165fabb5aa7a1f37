"""Read, prepare, train, save and apply: written once for all models."""
