#!/usr/bin/env python3
"""unflip with no flags on the targets that people fuzz: text, harnesses, Python and a large program.

    tests/bench/speed.py UNFLIP [text] [harness] [starts] [large] [--shrinkray PROGRAM]
"""
import argparse
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from peers import CASES, PROGRAMS, Case, measure, spread

TESTS = CASES.parent
TEXT_CASES = [TESTS / "structured" / name for name in ("json-deep", "xml-report", "mini-c")] + [
    CASES / name for name in ("length-text", "expat-columns")]
TRIALS = 3
# It is then scored on what it has reached.
SHRINKRAY_SECONDS = 120
QUIET_SANITIZER = {"ASAN_OPTIONS": "symbolize=0:detect_leaks=0"}

# The same status and the same output, less the addresses: these targets say which check has failed.
SAME_CRASH = """#!/bin/sh
printf . >>{folder}/count
[ "$({program} "$1" 2>&1 >/dev/null; echo $?)" = "$(cat {folder}/expected)" ]
"""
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
        report = json.loads(next(line for line in cost.output.splitlines() if line.startswith("{")))
        return cost.seconds, report["runs"], (folder / "ours").stat().st_size
    return sorted(map(trial, range(TRIALS)))[TRIALS // 2]


def same_crash(unflip: Path, target: list, files: list[Path]) -> bool:
    hashed = subprocess.run([unflip, "hash", "--json", *files, "--", *target], capture_output=True, text=True)
    return hashed.returncode == 0 and len({json.loads(line)["hash"] for line in hashed.stdout.splitlines()}) == 1


def text(unflip: Path, shrinkray: Path, folder: Path) -> None:
    print("| Case | unflip: seconds | Runs | Bytes | shrinkray: seconds | Runs | Bytes | Same crash |")
    times, sizes = [], []
    for case in TEXT_CASES:
        facts, program = json.loads((case / "case.json").read_text()), folder / "target"
        subprocess.run([word.format(src=case / "target.c", out=program) for word in facts["compile"]], check=True)
        crash, theirs, test = case / facts["crash"], folder / "theirs", folder / "test.sh"
        seconds, runs, size = minimize(unflip, folder, crash, [program, "@@"])
        theirs.write_bytes(crash.read_bytes())
        (folder / "count").write_text("")
        subprocess.run(f"({program} {crash} 2>&1 >/dev/null; echo $?) >expected", shell=True, cwd=folder, check=True)
        test.write_text(SAME_CRASH.format(folder=folder, program=program))
        test.chmod(0o755)
        cost = measure([shrinkray, "--ui", "basic", "--no-llm", "--no-history", "--formatter", "none", "--seed", "1",
                        "--input-type", "arg", test, theirs], folder, SHRINKRAY_SECONDS)
        same = same_crash(unflip, [program, "@@"], [crash, theirs, folder / "ours"])
        print(f"| {case.name} | {seconds:.2f} | {runs} | {size} | {cost.seconds:.1f} | "
              f"{(folder / 'count').stat().st_size} | {theirs.stat().st_size} | {same} |", flush=True)
        if same:
            times.append(cost.seconds / seconds)
            sizes.append(size / theirs.stat().st_size)
    print(*spread("shrinkray's time over unflip's (goal: 10)", times),
          *spread("unflip's size over shrinkray's (goal: 1.2)", sizes), sep="\n")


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
    case = Case("typical")
    subprocess.run(["g++", "-g", "-c", "ballast.cc"], cwd=folder, check=True)
    subprocess.run(["gcc", "-g", "-Wl,--build-id", "-o", "large", CASES / "typical/target.c",
                    *["ballast.o"] * BALLAST_COPIES, "-lstdc++"], cwd=folder, check=True)
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    first, second = (measure([unflip, "hash", case.crash, "--", "./large", "@@"], folder).seconds for _ in range(2))
    print(f"the first hash from a program of {(folder / 'large').stat().st_size >> 20} MiB: {first:.1f} s, and in a "
          f"second command {second:.2f} s, {second / first:.2f} of that (goal: 0.2)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unflip", type=Path)
    parser.add_argument("parts", nargs="*", default=["text", "harness", "starts", "large"])
    parser.add_argument("--shrinkray", type=Path, default=PROGRAMS.parent / "peers/bin/shrinkray")
    args = parser.parse_intermixed_args()
    # A background job ignores SIGINT, and shrinkray would inherit that and never stop.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    parts = {"text": lambda unflip, folder: text(unflip, args.shrinkray.resolve(), folder),
             "harness": harness, "starts": starts, "large": large}
    for name in args.parts:
        with tempfile.TemporaryDirectory(prefix="speed-") as folder:
            parts[name](args.unflip.resolve(), Path(folder))


if __name__ == "__main__":
    main()
