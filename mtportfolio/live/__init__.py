"""A real account: its next orders, the doubts that stop them, and its journal."""
