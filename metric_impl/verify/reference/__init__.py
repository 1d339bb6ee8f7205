"""The networks' own research code, run from a folder that the user supplies, behind our interfaces.

Each pass names its class here. `folder` holds the repositories under their own names.
"""
