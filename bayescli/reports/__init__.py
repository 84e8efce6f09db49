"""A module per command, which turns its request and result into a `Report`."""
