"""The papers' tables as plans of runs, and the official data that they need."""
