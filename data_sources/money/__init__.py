"""Currencies: their units, the rates between them, and converting a market."""
