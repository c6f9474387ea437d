"""Article pairs: their encodings and their heads."""
