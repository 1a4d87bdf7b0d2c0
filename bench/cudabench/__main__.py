"""`python -m tcc_kernel.bench.cudabench DATASET [SAMPLES]` lists the tasks, as the judge does operators."""

import json
import sys

from .catalogue import describe
from .records import BadInput

try:
    print(json.dumps(describe(*sys.argv[1:])))
except BadInput as error:
    print(json.dumps({"message": str(error)}))
    sys.exit(1)
