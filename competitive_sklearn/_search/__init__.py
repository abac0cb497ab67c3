"""`CompetitiveGridSearchCV` and `CompetitiveRandomizedSearchCV`."""
