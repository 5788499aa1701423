#!/usr/bin/env python3
"""Measures three costs at a usual size and at ten times that.

    tests/bench/growth.py target/release/unflip [journal | corpus | sessions]...

"journal" is the size of a session's journal by its survivors. "corpus" is the CPU time of a triage of
twelve buckets by the number of seeds, of 1 KiB each. "sessions" is the CPU time of listing that many.
"""
import random
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TARGETS = Path(__file__).resolve().parents[1] / "targets"
FAULTS = "left right width height title name open close divide inlined free-node free-list".split()


def run(folder, *arguments):
    """Returns the CPU seconds that unflip and its children took."""
    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    command = [UNFLIP, arguments[0], "--state-dir", "state", *arguments[1:]]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return used() - before


def build(folder, source):
    subprocess.run(["gcc", "-g", "-w", "-o", folder / "reader", TARGETS / source], check=True)


def minimize(folder, survivors):
    build(folder, "needy.c")
    (folder / "seed").write_bytes(bytes(4 * survivors))
    (folder / "crash").write_bytes(b"\1\0\1\0" * survivors)
    run(folder, "minimize", "--seed", "seed", "--crash", "crash", "--", "./reader", "@@")
    return next((folder / "state/sessions").iterdir())


def journal(folder, survivors):
    return f"{(minimize(folder, survivors) / 'journal.jsonl').stat().st_size / 1e6:.2f} MB"


def corpus(folder, count):
    build(folder, "faults.c")
    chance = random.Random(1)
    for name in "seeds", "in":
        (folder / name).mkdir()
    for number in range(count):
        body = chance.randbytes(1000)
        (folder / f"seeds/{number}").write_bytes(b"nothing 1".ljust(24) + body)
        if number < len(FAULTS):
            (folder / f"in/{number}").write_bytes(f"{FAULTS[number]} 1".ljust(24).encode() + body)
    return f"{run(folder, 'triage', 'in', '--max-runs', '10', '--', './reader', '@@'):.2f} s"


def sessions(folder, count):
    first = minimize(folder, 50)
    for number in range(1, count):
        shutil.copytree(first, first.with_name(f"{number:010x}"))
    return f"{run(folder, 'sessions'):.2f} s"


UNFLIP = Path(sys.argv[1]).resolve()
for measure, usual in (journal, 500), (corpus, 2000), (sessions, 200):
    if measure.__name__ in (sys.argv[2:] or [measure.__name__]):
        for size in usual, 10 * usual:
            with tempfile.TemporaryDirectory() as place:
                print(f"{measure.__name__:9} {size:6}  {measure(Path(place), size)}", flush=True)
