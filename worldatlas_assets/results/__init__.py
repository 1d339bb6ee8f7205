"""Rankings, pairs, publishing and exports."""
