import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("WORLDATLAS_REFERENCE", "."))

needs_references = pytest.mark.skipif(
    not os.environ.get("WORLDATLAS_REFERENCE"),
    reason="WORLDATLAS_REFERENCE does not name a folder with the four research repositories",
)
