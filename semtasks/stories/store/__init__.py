"""An index, which is one SQLite file. All SQL is here: typed rows go in and come out."""
