"""`CompetitiveScorer`."""
