"""The settings of our own processes."""

import subprocess
import sys

DROP_CATALOGS = """
import weakref
from metric_impl import tune_process

class Catalog:
    def __init__(self):
        self.entries = [[self] for _ in range(500_000)]

tune_process()
made = [weakref.ref(Catalog()) for _ in range(12)]
print(sum(each() is not None for each in made))
"""


def test_a_long_run_does_not_keep_the_catalogs_that_it_has_dropped():
    assert int(subprocess.check_output([sys.executable, "-c", DROP_CATALOGS])) <= 3
