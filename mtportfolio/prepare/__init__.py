"""From a market and the trading options to a `Scenario`, with notices of what was assumed."""
