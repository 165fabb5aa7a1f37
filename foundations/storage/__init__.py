"""What a run keeps on disk: whole files, arrays, checkpoints, ledgers and counterexamples."""
