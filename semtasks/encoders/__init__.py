"""Running any encoder: the runtime, loading checkpoints, tokenising, and one adapter an architecture."""
