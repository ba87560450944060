"""Runs DualNet exactly, but only where its input differs from the background. See docs/architecture.md."""
