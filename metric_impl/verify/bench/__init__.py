"""Times our networks against the reference engine, and compares their results."""
