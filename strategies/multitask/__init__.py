"""What the multitask strategies share: slots, and the portfolio made from them."""
