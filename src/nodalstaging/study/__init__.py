"""Reader studies: protocol, stores and the rules of a read."""
