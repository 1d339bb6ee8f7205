"""Each folder here defines one pass: its module lists `PASSES` and `METRICS`, as a plug-in does.

Those modules are read by every command, so they import a network's libraries only inside functions.
"""
