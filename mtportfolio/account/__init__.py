"""The account: its books, its money, its standing target, its limits and its costs."""
