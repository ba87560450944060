"""MRML to images and back. Takes the scene as an argument and never imports Qt."""
