"""Metrics, comparisons, reports and submissions. Nothing here imports torch."""
