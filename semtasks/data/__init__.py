"""From bytes to questions and pairs, and back. Nothing here imports torch."""
