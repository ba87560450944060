"""Lymph-node screening, reader studies and lung nodal staging. Research use only."""

__version__ = "0.2.0"
