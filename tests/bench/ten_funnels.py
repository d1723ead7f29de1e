"""Time `eventrail run` on a file of ten funnels beside a file of one.

usage: ten_funnels.py EVENTS --bin target/release

EVENTS is a folder that make_events.py wrote. Each file is run from nothing, and again with its sessions up to date.
"""

import argparse
import itertools
import json
import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

FLOW = ["home", "plan", "register", "pay", "finish"]
# The whole flow first, then nine others that all enter at its busiest step.
STEPS = [["home", *later] for length in (4, 3, 2) for later in itertools.combinations(FLOW[1:], length)][:10]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("events", type=Path)
    parser.add_argument("--bin", type=Path, required=True, help="the folder of Eventrail's release binaries")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    seconds: dict[tuple[str, int], list[float]] = defaultdict(list)
    for _, count in itertools.product(range(args.rounds), (1, 10)):
        with tempfile.TemporaryDirectory() as folder:
            file, output = Path(folder, "funnels.yaml"), Path(folder, "out")
            funnels = {f"f{index}": {"step": steps, "within": "1h"} for index, steps in enumerate(STEPS[:count])}
            file.write_text(json.dumps({"sources": str(args.events.resolve()), "funnels": funnels}))
            for case in ("from raw events", "sessions up to date"):
                start = time.perf_counter()
                subprocess.run([args.bin / "eventrail", "run", file, "-o", output], check=True, capture_output=True)
                seconds[case, count].append(time.perf_counter() - start)
                shutil.rmtree(output / "analyses")
    for case in dict.fromkeys(case for case, _ in seconds):
        one, ten = median(seconds[case, 1]), median(seconds[case, 10])
        print(f"{case:20} one {one:5.2f} s   ten {ten:5.2f} s   ratio {ten / one:.2f}")


if __name__ == "__main__":
    main()
