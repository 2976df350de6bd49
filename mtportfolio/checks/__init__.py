"""Tests of a run that do not trust it: look-ahead, the timing of tables, and the audit."""
