"""The mathematics. No module here reads, prints or parses."""
