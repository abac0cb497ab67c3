"""The rules of the game, on arrays."""
