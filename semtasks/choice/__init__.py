"""Multiple choice: its encodings and its heads."""
