"""Sentence re-ranking and back-translation."""
