"""The sections of a reader study's report."""
