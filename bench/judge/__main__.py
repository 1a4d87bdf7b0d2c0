"""The judge as the runner starts it: `--list`, or a server of jobs with one JSON object on each line."""

import argparse
import importlib.util
import json
import os
import sys


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--list", nargs="*", metavar="SUITE")
    parser.add_argument("--device", default="sim")
    parser.add_argument("--compiler", choices=("tcc", "triton"), default="tcc")
    options = parser.parse_args()

    # Whatever a library prints must not get among the messages.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    for module in ("torch", "triton") if options.compiler == "triton" else ("torch",):
        if not importlib.util.find_spec(module):
            message = f"{sys.executable} has no package '{module}'; install it, or set TCC_KERNEL_PYTHON"
            print(json.dumps({"event": "unable", "message": message}), file=replies, flush=True)
            return 1

    from . import catalogue, server
    from .channel import Channel

    if options.list is not None:
        print(json.dumps(catalogue.describe(options.list)), file=replies, flush=True)
        return 0
    return server.serve(Channel(sys.stdin, replies), options.device, options.compiler)


# Tearing PyTorch down takes most of a second, and nothing is left to save.
os._exit(main())
