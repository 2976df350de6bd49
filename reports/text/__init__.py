"""Numbers and sentences, for pages and terminals alike."""
