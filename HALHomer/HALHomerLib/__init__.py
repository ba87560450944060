"""The parts of the HALHomer panel."""
