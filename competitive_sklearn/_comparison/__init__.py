"""`compare_tuning`."""
