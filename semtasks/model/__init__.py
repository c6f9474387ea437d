"""Running trained, untrained and combined models over data."""
