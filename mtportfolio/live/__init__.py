"""A real account: its next orders, in whole shares."""
