"""Collections of articles: their index, searching it, and grouping it into stories."""
