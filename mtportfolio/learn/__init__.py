"""Multitask online mirror descent, for any convex loss."""
