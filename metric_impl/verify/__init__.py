"""Checks the networks against their references: recorded outputs, behaviour and speed."""
