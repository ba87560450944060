"""The network: its architecture, inputs, files and engine."""
