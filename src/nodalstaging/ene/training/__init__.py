"""Training DualNet with PyTorch, which nothing else in the package needs."""
