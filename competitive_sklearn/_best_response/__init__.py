"""Training on the payoff."""
