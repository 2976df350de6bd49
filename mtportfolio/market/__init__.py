"""What is traded: returns, their calendar, and groups of assets."""
