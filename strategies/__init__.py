"""The strategies. A module here that defines `STRATEGIES` is found by its being here."""
