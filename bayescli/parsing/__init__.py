"""Parsers from text to values: numbers, results, events and statements."""
