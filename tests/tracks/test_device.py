"""JAX starts once a process, so each case gets its own."""

import json
import os
import subprocess
import sys

SCRIPT = """
import json, os, sys, jax
from metric_impl.networks.trajan import claim_device
from jax.extend.backend import backends
for _ in range(2):
    device, name = claim_device(sys.argv[1])
print(json.dumps({
    "name": name,
    "platform": device.platform,
    "backends": list(backends()),
    "allowed": jax.config.jax_platforms,
    "visible": jax.config.read("jax_cuda_visible_devices"),
    "preallocate": os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE"),
}))
"""


def claim(name):
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("JAX", "XLA"))}
    environment["CUDA_VISIBLE_DEVICES"] = ""
    command = [sys.executable, "-c", SCRIPT, name]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return json.loads(result.stdout), result.stderr


def test_the_cpu_starts_no_other_backend():
    state, stderr = claim("cpu")
    assert (state["name"], state["allowed"], state["backends"]) == ("cpu", "cpu", ["cpu"])
    assert "extra" not in stderr


def test_a_gpu_that_jax_lacks_gives_the_cpu_and_one_warning():
    state, stderr = claim("cuda:1")
    assert (state["name"], state["platform"]) == ("cpu", "cpu")
    assert (state["visible"], state["preallocate"]) == ("1", "false")
    assert stderr.count("worldatlas[cuda]") == 1
