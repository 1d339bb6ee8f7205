"""Evidence, parts, receipts and revisions, as files."""

FORMAT_VERSION = 3
"""Of all that is stored here, and of the database that is built from it."""
