"""Turns current scores into a revision, and the revisions into `results.duckdb`."""
