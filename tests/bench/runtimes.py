#!/usr/bin/env python3
"""What a run costs under QEMU, and what a signal costs that Go handles itself: runtimes.py UNFLIP"""
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGETS = Path(__file__).resolve().parent.parent / "targets"
RUNS, SIGNALS, TRIALS = 100, 20_000, 5


def seconds(command: list[str]) -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False)
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(TRIALS))


def qemu(unflip: str, folder: Path) -> None:
    guest, crash = str(folder / "guest"), folder / "left"
    subprocess.run(["aarch64-linux-gnu-gcc", "-g", "-O2", "-static", "-pthread", "-o", guest, TARGETS / "guest.c"],
                   check=True)
    crash.write_text("left")
    one, many = (seconds([unflip, "hash", *[str(crash)] * count, "--", "qemu-aarch64", guest, "@@"])
                 for count in (1, RUNS + 1))
    loop = f'ulimit -c 0; for run in $(seq {RUNS}); do qemu-aarch64 "$0" "$1"; done'
    ours, bare = (many - one) / RUNS, seconds(["sh", "-c", loop, guest, str(crash)]) / RUNS
    print(f"A known crash under QEMU: {ours * 1e3:.1f} ms, {ours / bare:.2f} times a bare run")


def go(unflip: str, folder: Path) -> None:
    program = str(folder / "traces")
    subprocess.run(["go", "build", "-o", program, TARGETS / "traces.go"], check=True)

    def cost(command: list[str]) -> float:
        times = []
        for count in (0, SIGNALS):
            (folder / "nil").write_text(f"nil {count}")
            times.append(seconds(command))
        return (times[1] - times[0]) / SIGNALS * 1e6

    file = str(folder / "nil")
    ours, bare = cost([unflip, "hash", file, "--", program, "@@"]), cost([program, file])
    print(f"A nil pointer that Go recovers from: {ours:.0f} µs, and {bare:.0f} µs in a bare run")


with tempfile.TemporaryDirectory() as temporary:
    qemu(sys.argv[1], Path(temporary))
    go(sys.argv[1], Path(temporary))
