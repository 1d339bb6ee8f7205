"""Fast forms of common operators, and the arithmetic that they run in."""
