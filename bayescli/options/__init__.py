"""Options from flags, scenarios and Python: their specs, and their parsing into values."""
