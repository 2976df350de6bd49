"""Returns from Kenneth French's data library, and their cache."""
