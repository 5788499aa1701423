#!/usr/bin/env python3
"""Times `unflip triage` on folders of distinct crash files, beside running each file once.

    tests/bench/triage.py target/release/unflip [COUNT...]

Both use one job. The bare runs are posix_spawn and wait, with core dumps off. "bucket" is
--per-bucket 0, "minimize" is the whole default triage, and "repeat" runs that again. Times are the
best of three. Memory is the peak of unflip plus the peak of its GDB.
"""
import json
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET = Path(__file__).resolve().parents[1] / "targets/three_bugs.c"
SEED = b"REC1" + bytes(range(1, 29))
CAUSES = [(4, 0x80), (8, 0x60), (12, 0x10)]
TRIALS = 3


def write_crashes(folder, count):
    folder.mkdir()
    chance = random.Random(1)
    for number in range(count):
        record = bytearray(SEED[:16] + chance.randbytes(16))
        offset, bits = CAUSES[number % len(CAUSES)]
        record[offset] |= bits
        (folder / f"{number:06}").write_bytes(record)


def run_each_once(program, folder):
    quiet = [(os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    environment, files = dict(os.environ), [str(path) for path in folder.iterdir()]
    start = time.monotonic()
    for file in files:
        _, status = os.waitpid(os.posix_spawn(program, [program, file], environment, file_actions=quiet), 0)
        assert os.WIFSIGNALED(status)
    return time.monotonic() - start


def children(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return [child for task in tasks for child in (task / "children").read_text().split()]


def note_peaks(pid, peaks):
    """Adds the peak memory, in KiB, of a process and of any GDB below it."""
    try:
        for process in [pid, *(gdb for keeper in children(pid) for gdb in children(keeper))]:
            status = dict(line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines())
            name = "unflip" if process == pid else status["Name"].strip()
            if process == pid or name == "gdb":
                peaks[name] = max(peaks.get(name, 0), int(status["VmHWM"].split()[0]))
    except (OSError, KeyError):
        pass  # It has just ended.


def triage(command, work, count):
    peaks, start = {}, time.monotonic()
    with open(work / "printed", "w") as printed:
        process = subprocess.Popen(command, cwd=work, stdout=printed, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        note_peaks(process.pid, peaks)
        time.sleep(0.02)
    seconds = time.monotonic() - start
    counts = [bucket["count"] for bucket in json.loads((work / "printed").read_text())["buckets"]]
    assert (process.returncode, len(counts), sum(counts)) == (0, len(CAUSES), count)
    return seconds, peaks


def measure(unflip, work, count):
    program, folder = str(work / "target"), work / f"crashes-{count}"
    write_crashes(folder, count)
    times, peaks = {}, {}
    for _ in range(TRIALS):
        times.setdefault("bare", []).append(run_each_once(program, folder))
        for name, flags in ("bucket", ["--per-bucket", "0"]), ("minimize", []), ("repeat", []):
            if name != "repeat":
                shutil.rmtree(work / "out", ignore_errors=True)
            command = [unflip, "triage", folder, "--seeds", "seed", "-o", "out", "--jobs", "1", "--json", *flags]
            seconds, seen = triage([*command, "--", program, "@@"], work, count)
            times.setdefault(name, []).append(seconds)
            peaks = {key: max(peaks.get(key, 0), seen.get(key, 0)) for key in peaks | seen}
    bare, bucket, minimize, repeat = map(min, times.values())
    own, gdb = (peaks.get(name, 0) * 1024 / 1e6 for name in ("unflip", "gdb"))
    print(f"{count:7} {bare:7.2f} {bucket:9.2f} {bucket / bare:6.2f}x {minimize:11.2f} {repeat:9.2f} {own:10.0f} {gdb:7.0f}")


def main():
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with tempfile.TemporaryDirectory() as work:
        work = Path(work)
        subprocess.run(["gcc", "-g", "-O0", "-o", work / "target", TARGET], check=True)
        (work / "seed").write_bytes(SEED)
        print("  files  bare s  bucket s   ratio  minimize s  repeat s  unflip MB  GDB MB")
        for count in map(int, sys.argv[2:] or [1000, 10_000]):
            measure(Path(sys.argv[1]).resolve(), work, count)


if __name__ == "__main__":
    main()
