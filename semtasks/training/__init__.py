"""The one training path of both tasks."""
