"""Running strategies on accounts. The engine knows no particular strategy."""
