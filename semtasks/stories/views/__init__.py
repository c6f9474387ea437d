"""Ways to show stories to a reader."""
