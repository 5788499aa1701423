#!/usr/bin/env python3
"""unflip on harnesses, Python and a large program, and against the method of CERT's note.

    tests/bench/speed.py UNFLIP [harness] [starts] [large] [note]
"""
import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from peers import compare, unflip as tool
from subjects import TESTS, SmallCase, measure, spread

TRIALS = 3
# Not figure1, on which the note with a new GDB for each run takes several minutes.
REVERTED = ["typical", "single-bit", "png-spans", "neighbours", "stripped-stdin"]
QUIET_SANITIZER = {"ASAN_OPTIONS": "symbolize=0:detect_leaks=0"}

PYTHON_TARGET = """
import json, re, sys
data = open(sys.argv[1], "rb").read()
if b"FREE1" in data and b"USE" in data:
    {}["missing"]
"""
# Linked many times over, it makes a program with 150 MB of debug information.
BALLAST = """
#include <map>
#include <regex>
#include <unordered_map>
namespace {
template <int N> struct Table {
    std::map<std::string, std::vector<Table<N> *>> named;
    std::unordered_map<int, Table<N> *> numbered;
    int add(const char *name) { named[name].push_back(numbered[N] = this); return Table<N - 1>().add(name); }
};
template <> struct Table<0> { int add(const char *name) { return std::regex_match(name, std::regex("a")); } };
__attribute__((used)) int fill(const char *name) { return Table<6>().add(name); }
}
"""
BALLAST_COPIES = 160


def minimize(unflip: Path, folder: Path, crash: Path, target: list, *flags: str | Path) -> tuple[float, int, int]:
    """The median trial's seconds, runs and bytes. The result is left in `ours`."""
    def trial(number: int) -> tuple[float, int, int]:
        (folder / "ours").unlink(missing_ok=True)
        cost = measure([unflip, "minimize", "--crash", crash, "-o", "ours", "--json", "--state-dir", "state",
                        "--rng-seed", str(number + 1), *flags, "--", *target], folder)
        return cost.seconds, cost.report()["runs"], (folder / "ours").stat().st_size
    return sorted(map(trial, range(TRIALS)))[TRIALS // 2]


def harness_crash(folder: Path) -> Path:
    data = bytearray(random.Random(1).randbytes(4096))
    data[700:705], data[3000:3003] = b"FREE1", b"USE"
    (folder / "crash").write_bytes(data)
    return folder / "crash"


def build_harness(folder: Path, compiler: str = "clang") -> Path:
    program = folder / f"harness-{compiler}"
    subprocess.run([compiler, "-g", "-O1", "-fsanitize=address,fuzzer", "-o", program, TESTS / "targets/harness.c"],
                   check=True, capture_output=True)
    return program


def harness(unflip: Path, folder: Path) -> None:
    crash, program = harness_crash(folder), build_harness(folder)
    seconds, _, size = minimize(unflip, folder, crash, [program, "@@"])
    # It needs a limit, which applies to each step. This is the one that its documentation gives.
    cost = measure([program, "-minimize_crash=1", "-runs=10000", "-seed=1", "-exact_artifact_path=theirs", crash], folder)
    # The two planted bugs differ only in this word.
    ours, theirs = ((folder / name).read_bytes() for name in ("ours", "theirs"))
    print(f"unflip: {size} bytes in {seconds:.2f} s, same crash: {b'FREE1' in ours}; -minimize_crash: {len(theirs)} bytes "
          f"in {cost.seconds:.1f} s, same crash: {b'FREE1' in theirs}; {cost.seconds / seconds:.1f}x (goal: 10x)")

    def bare() -> float:
        start = time.monotonic()
        subprocess.run([program, crash], env=os.environ | QUIET_SANITIZER, capture_output=True)
        return time.monotonic() - start
    short, long = (minimize(unflip, folder, crash, [program, "@@"], "--jobs", "1", *flags)
                   for flags in ([], ["--effort", "thorough", "--toward", "fill"]))
    each, theirs = (long[0] - short[0]) / (long[1] - short[1]), statistics.median(bare() for _ in range(30))
    print(f"one more run, of {long[1] - short[1]}, with one job: {1000 * each:.1f} ms, {each / theirs:.2f} of a bare "
          f"run's {1000 * theirs:.1f} ms (goal: 0.25)")


def starts(unflip: Path, folder: Path) -> None:
    (folder / "target.py").write_text(PYTHON_TARGET)
    targets = {"libFuzzer with ASan": [build_harness(folder), "@@"],
               "AFL++ driver with ASan": [build_harness(folder, "afl-clang-fast"), "@@"],
               "Python": [sys.executable, folder / "target.py", "@@"]}
    print("| Target | Seconds | Runs | With --no-snapshot: seconds | Runs | Same result |")
    for name, target in targets.items():
        ours = minimize(unflip, folder, harness_crash(folder), target)
        result = (folder / "ours").read_bytes()
        fresh = minimize(unflip, folder, harness_crash(folder), target, "--no-snapshot")
        print(f"| {name} | {ours[0]:.2f} | {ours[1]} | {fresh[0]:.2f} | {fresh[1]} | "
              f"{result == (folder / 'ours').read_bytes()} |", flush=True)


def large(unflip: Path, folder: Path) -> None:
    (folder / "ballast.cc").write_text(BALLAST)
    case = SmallCase(TESTS / "cases/typical")
    subprocess.run(["g++", "-g", "-c", "ballast.cc"], cwd=folder, check=True)
    subprocess.run(["gcc", "-g", "-Wl,--build-id", "-o", "large", case.folder / "target.c",
                    *["ballast.o"] * BALLAST_COPIES, "-lstdc++"], cwd=folder, check=True)
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    first, second = (measure([unflip, "hash", case.crash, "--", "./large", "@@"], folder).seconds for _ in range(2))
    print(f"the first hash from a program of {(folder / 'large').stat().st_size >> 20} MiB: {first:.1f} s, and in a "
          f"second command {second:.2f} s, {second / first:.2f} of that (goal: 0.2)")


def note(unflip: Path, _folder: Path) -> None:
    def seconds(name: str, trials: int, *choices: str) -> list[float]:
        case = SmallCase(TESTS / "cases" / name)
        tools = [tool(unflip, "--seed", case.seed, *flags.split()) for flags in choices]
        return [it.seconds for it in compare(case, tools, trials, has_seed=True)]
    spread("the note's time over unflip's (goal: 50)",
           [seconds(name, 1, "--strategy cert --engine gdb-per-run --jobs 1")[0] / seconds(name, TRIALS, "")[0] for name in REVERTED])
    one, two = seconds("slow-start", TRIALS, "--no-snapshot --jobs 1", "--no-snapshot --jobs 2")
    print(f"--jobs 2 against --jobs 1 on slow-start: {one / two:.2f}x faster (goal: 1.4x)")


def main() -> None:
    parts = {"harness": harness, "starts": starts, "large": large, "note": note}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unflip", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    args = parser.parse_args()
    for name in args.parts:
        with tempfile.TemporaryDirectory(prefix="speed-") as folder:
            parts[name](args.unflip.resolve(), Path(folder))


if __name__ == "__main__":
    main()
