"""From bytes to rows. Each format is one file."""
