"""A reader for each file format. Each returns a `DataFile`, with text or typed cells."""
