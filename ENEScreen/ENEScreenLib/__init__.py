"""ENEScreen's panels."""
