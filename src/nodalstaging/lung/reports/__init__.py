"""The pages of lung staging."""
