"""`market_report`: fitted models against the same opponents, on held-out rows."""
