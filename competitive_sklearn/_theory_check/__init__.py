"""`check_theory`."""
