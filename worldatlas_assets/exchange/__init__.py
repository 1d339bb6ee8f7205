"""Results for other tools, and from them."""
