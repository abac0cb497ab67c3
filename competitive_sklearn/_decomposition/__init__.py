"""`bias_variance_decomposition` and `bias_variance_curve`."""
