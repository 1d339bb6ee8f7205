"""Processes that decode and score, so that no video can crash the one that started them."""
