"""How work runs: progress, cancel, workers, and outputs that appear whole or not at all."""
