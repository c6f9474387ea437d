"""Plans of runs, and tables over them: sweeps, the papers' tables, and the list of runs."""
