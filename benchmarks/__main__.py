"""`make bench`: every benchmark in turn, each in a process of its own. Name some to run only those."""

import subprocess
import sys

ESTIMATORS = ["forests", "forests_cases", "boosting", "survival", "explaining", "ordinal", "first_use"]
APPLICATION = [
    "curves",
    "release",
    "books",
    "scorecard",
    "scoring",
    "loading",
    "overlaps",
    "serving",
    "commands",
    "full_size",
]

failed = []
for name in sys.argv[1:] or ESTIMATORS + APPLICATION:
    print(f"## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
