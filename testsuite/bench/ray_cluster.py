"""A Ray cluster of two nodes on loopback, each with one GPU in name.

It prints its address, kills the second node at the first line of input, and ends with the input.
"""

import os
import sys

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
assert os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0", "this keeps Ray on loopback"

from ray._private.node import Node  # noqa: E402
from ray.cluster_utils import Cluster  # noqa: E402

# Even with the dashboard and usage statistics off, that server queries the clouds' metadata services.
assert hasattr(Node, "start_api_server")
Node.start_api_server = lambda *_, **__: None

cluster = Cluster()
options = {"num_cpus": 1, "num_gpus": 1, "node_ip_address": "127.0.0.1", "include_log_monitor": False}
cluster.add_node(**options, include_dashboard=False, no_monitor=True)
os.environ["TCC_KERNEL_TEST_NODE"] = "doomed"
doomed = cluster.add_node(**options)
print(cluster.address, flush=True)
if sys.stdin.readline():
    cluster.remove_node(doomed, allow_graceful=False)
    sys.stdin.read()
cluster.shutdown()
