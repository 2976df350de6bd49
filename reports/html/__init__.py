"""The blocks, tables and charts that pages are made of."""
