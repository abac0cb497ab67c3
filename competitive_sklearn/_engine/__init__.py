"""Folds, resamples and players in; scores and payoffs out."""
