"""A workspace's settings, and its locks."""
