"""MRML to images and back. It takes the scene as an argument and never imports Qt."""
