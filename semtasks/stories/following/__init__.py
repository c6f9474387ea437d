"""Subscriptions to feeds, and the polite HTTP that polls them. Nothing else in `stories/` asks for an address."""
