"""Strategies made from what users bring: functions, classes, tables and optimisers."""
