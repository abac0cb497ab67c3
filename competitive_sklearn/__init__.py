"""Model selection when the customer goes to the closest prediction."""
