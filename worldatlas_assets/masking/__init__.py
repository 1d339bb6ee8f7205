"""Makes the masks of a workspace from phrases, boxes and clicks."""
