"""Overlays, which change the targets of any strategy. Each file here defines one as `OVERLAY`."""
