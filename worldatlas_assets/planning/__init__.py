"""What is stale, and what it would cost."""
