"""Settings, and the run folder's format. Nothing here imports torch."""
