"""Bundled sets, files and Yahoo, each read into a `Market`."""
