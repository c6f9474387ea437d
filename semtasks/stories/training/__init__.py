"""`train-stories`: fitting the scorer of `grouping/` to labelled stories."""
