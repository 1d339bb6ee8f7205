"""Who computes what is stale."""
