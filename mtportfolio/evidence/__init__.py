"""The figures of finished runs: summaries, significance, yardsticks and attribution."""
