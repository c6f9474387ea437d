"""From articles to stories: arrays in, labels out. `placing.py` is the way in."""
