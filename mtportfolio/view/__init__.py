"""What strategies see of a market: its arrays, its gaps, its liquidity, and the lag."""
