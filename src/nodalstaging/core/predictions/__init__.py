"""A model's result for a node, whichever model gave it."""
