"""JAX starts once a process, so each case gets its own."""

import json
import os
import subprocess
import sys

SCRIPT = """
import json, os, sys
if sys.argv[2] == "ours":
    from metric_impl import tune_process
    tune_process()
import jax
state = lambda: dict(os.environ) | {key: str(value) for key, value in jax.config.values.items()}
before = state()
from metric_impl.kernels.jax_runtime import claim_device
for _ in range(2):
    device, name = claim_device(sys.argv[1])
hits = []
jax.monitoring.register_event_listener(lambda event, **_: hits.append(event.endswith("/cache_hits")))
jax.jit(lambda x: 2 * x)(1.0)
changed = {key: value for key, value in state().items() if before.get(key) != value}
print(json.dumps({"name": name, "platform": device.platform, "changed": changed, "reused": any(hits)}))
"""


def claim(name, whose, cache):
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("JAX", "XLA"))}
    environment |= {"CUDA_VISIBLE_DEVICES": "", "XDG_CACHE_HOME": str(cache)}
    command = [sys.executable, "-c", SCRIPT, name, whose]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return json.loads(result.stdout), result.stderr


def test_our_own_processes_open_one_device_and_share_compiled_code(tmp_path):
    state, _ = claim("cuda:1", "ours", tmp_path)
    assert (state["changed"]["jax_cuda_visible_devices"], state["reused"]) == ("1", False)
    state, stderr = claim("cpu", "ours", tmp_path)
    assert (state["changed"], state["reused"], stderr) == ({"jax_platforms": "cpu"}, True, "")


def test_a_host_is_left_alone_and_a_gpu_that_jax_lacks_gives_one_warning(tmp_path):
    state, stderr = claim("cuda:1", "a host's", tmp_path)
    assert state == {"name": "cpu", "platform": "cpu", "changed": {}, "reused": False}
    assert stderr.count('".[cuda]"') == 1
    assert not list(tmp_path.iterdir())
