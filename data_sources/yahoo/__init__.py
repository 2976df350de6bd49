"""Prices from Yahoo Finance, and their cache."""
