"""Run folders and config files."""
