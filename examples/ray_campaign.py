#!/usr/bin/env python3
"""Plays the shards of one campaign as Ray tasks, and merges them into one ledger.

    python3 examples/ray_campaign.py --shards 4 -- --set full44 --agent reference --trials 5

What follows `--` goes to `operatebench campaign`. Every node needs the same `operatebench`, and
the specs and the agent at the same paths. No folder is shared: each shard comes back as a bundle,
which `import` verifies. A cap is divided among the shards. Needs `pip install ray`.
"""

import argparse
import gzip
import importlib
import json
import os
import subprocess
import sys
import tempfile
from decimal import ROUND_DOWN, Decimal
from pathlib import Path


def play_shard(binary: str, flags: list[str], shard: str) -> tuple[bool, bytes]:
    """Returns whether the shard was played to its end, and its bundle as far as it came."""
    with tempfile.TemporaryDirectory() as folder:
        ledger = ["--ledger", str(Path(folder, "shard.redb"))]
        bundle = Path(folder, "shard.jsonl")
        # Ray gives each task one core.
        play = [binary, "campaign", *flags, "--shard", shard, "--jobs", "1", *ledger]
        played = subprocess.run(play, check=False)
        export = [binary, "export", "--output", str(bundle), *ledger]
        subprocess.run(export, check=True, stdout=subprocess.DEVNULL)
        return played.returncode == 0, gzip.compress(bundle.read_bytes(), compresslevel=1)


def share(flags: list[str], shards: int) -> list[str]:
    """Returns `flags` with each cap divided, so that the shards together keep to it."""
    caps = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    caps.add_argument("--max-calls", type=int)
    caps.add_argument("--max-cost-usd", type=Decimal)
    given, shared = caps.parse_known_args(flags)
    if given.max_calls is not None:
        shared += ["--max-calls", str(given.max_calls // shards)]
    if given.max_cost_usd is not None:
        part = (given.max_cost_usd / shards).quantize(Decimal("1e-9"), ROUND_DOWN)
        shared += ["--max-cost-usd", f"{part:f}"]
    return shared


def merge(binary: str, packed: bytes, ledger: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        bundle = Path(folder, "shard.jsonl")
        bundle.write_bytes(gzip.decompress(packed))
        command = [binary, "import", str(bundle), *ledger]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def main() -> int:
    parser = argparse.ArgumentParser(description="Play a campaign's shards as Ray tasks.")
    parser.add_argument("--shards", type=int, default=2)
    parser.add_argument("--ledger", default="runs/ledger.redb", help="where they are merged")
    parser.add_argument("--binary", default="operatebench")
    parser.add_argument("--address", default="local", help="a running cluster [default: start one]")
    parser.add_argument("flags", nargs="+", help="the flags of `operatebench campaign`")
    args = parser.parse_args()
    ledger = ["--ledger", args.ledger]

    # Sealing the plan first refuses bad flags here, and lets a lost shard show as missing trials.
    plan = [args.binary, "campaign", *args.flags, "--plan-only", "--json", *ledger]
    sealed = subprocess.run(plan, check=False, stdout=subprocess.PIPE)
    if sealed.returncode != 0:
        return sealed.returncode
    campaign = json.loads(sealed.stdout)["campaign_id"]

    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    # Imported by name, so that the file type-checks where Ray is not installed.
    ray = importlib.import_module("ray")
    ray.init(address=args.address, include_dashboard=False)
    # A retry would be a second attempt at trials whose first left no trace.
    task = ray.remote(max_retries=0)(play_shard)
    shards = [f"{number}/{args.shards}" for number in range(1, args.shards + 1)]
    flags = share(args.flags, args.shards)
    pending = {task.remote(args.binary, flags, shard): shard for shard in shards}
    while pending:
        [done], _ = ray.wait(list(pending))
        shard = pending.pop(done)
        try:
            finished, packed = ray.get(done)
            merge(args.binary, packed, ledger)
        except (ray.exceptions.RayError, subprocess.CalledProcessError) as error:
            print(f"shard {shard} is lost: {error}", file=sys.stderr)
        else:
            print(f"shard {shard} is {'merged' if finished else 'merged, unfinished'}", file=sys.stderr)
    ray.shutdown()
    report = [args.binary, "report", "--campaign", campaign, *ledger]
    return subprocess.run(report, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
