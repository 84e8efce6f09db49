"""Data files, in and out: their kinds, their headers, and what a cell means."""
