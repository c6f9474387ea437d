"""A model that loads once, and the commands that run it over files."""
