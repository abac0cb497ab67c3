"""`empirical_game`."""
