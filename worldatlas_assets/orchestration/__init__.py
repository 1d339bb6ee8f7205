"""The Dagster side: assets, checks, sensors, and how the CLI launches them."""

import warnings

from dagster import BetaWarning, PreviewWarning

# Partitioned checks and single-run backfills; pyproject.toml bounds Dagster for them.
warnings.filterwarnings("ignore", category=PreviewWarning)
warnings.filterwarnings("ignore", category=BetaWarning)
# A job runs one partition at a time, which is what we want of it.
warnings.filterwarnings("ignore", "Asset job score materializes assets with varying BackfillPolicies")
