"""The compiled core: one ledger step and one loop, which know no particular strategy."""
