"""Helpers for disks, threads, progress and text."""
