#!/usr/bin/env python3
"""Runs unflip and its peers in turn on the same targets, and prints what each cost and achieved.

Only tools that do the same job are compared. `shrinking` has no seed: unflip and afl-tmin each
make the crash file smaller. `reverting` has one: unflip's default against the note's method, and
`release` against an earlier unflip.
"""
import argparse
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Callable

CASES = Path(__file__).resolve().parents[1] / "cases"
PROGRAMS = Path(__file__).resolve().parents[2] / "target/cases"
# Every case with a stable crash and a program that afl-clang-fast can build, but for the one that sleeps.
SHRUNK = ["asan-overflow", "expat-columns", "figure1", "jpeg-warnings", "length-text", "neighbours", "parity",
          "png-spans", "recursion", "single-bit", "smashed-return", "stripped-stdin", "thread", "threshold",
          "two-causes", "typical", "zlib-long-line"]
# Not figure1, on which the note with a new GDB for each run takes several minutes.
REVERTED = ["typical", "single-bit", "png-spans", "neighbours", "stripped-stdin", "slow-start"]
SHRINKING_TRIALS = 3
# With a seed a search is short, so its time varies more.
REVERTING_TRIALS = 5


@dataclass
class Cost:
    seconds: float
    peak_mib: float
    output: str


@dataclass
class Trial:
    runs: int
    cost: Cost


@dataclass
class Median:
    runs: int
    seconds: float
    size: int
    is_same_crash: bool


class Case:
    def __init__(self, name: str) -> None:
        self.name = name
        self.facts = json.loads((CASES / name / "case.json").read_text())
        self.seed, self.crash = (CASES / name / self.facts[key] for key in ("seed", "crash"))
        self.program = PROGRAMS / name
        self.args: list[str] = self.facts["args"]

    def instrumented(self) -> Path:
        """The build that afl-tmin needs."""
        out, source = PROGRAMS / f"{self.name}.afl", next((CASES / self.name).glob("target.*"))
        words = [word.format(src=source, out=out) for word in self.facts["compile"][1:]]
        subprocess.run(["afl-clang-fast", *words], check=True, capture_output=True)
        return out


Tool = Callable[[Case, Path, int], Trial]


def measure(argv: list, folder: Path, limit: float | None = None) -> Cost:
    """The peak memory is that of the largest process, which for unflip is usually GDB or fq."""
    # Through `time`, because a child of this script would start out with this script's peak.
    timed = ["/usr/bin/time", "-f", "%M", "-o", folder / "peak", *argv]
    environment = os.environ | {"AFL_SKIP_CPUFREQ": "1", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES": "1"}
    with open(folder / "log", "w") as log:
        start = time.monotonic()
        process = subprocess.Popen(timed, cwd=folder, env=environment, stdin=subprocess.DEVNULL,
                                   stdout=log, stderr=log, start_new_session=True)
        try:
            if process.wait(limit):
                sys.exit(f"{argv[0]} failed:\n{(folder / 'log').read_text()[-2000:]}")
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGINT)
            process.wait()
        seconds = time.monotonic() - start
    peak = int((folder / "peak").read_text().split()[-1]) / 1024
    return Cost(seconds, peak, (folder / "log").read_text(errors="replace"))


def unflip(program: Path, *flags: str | Path) -> Tool:
    def run(case: Case, folder: Path, number: int) -> Trial:
        cost = measure([program, "minimize", "--crash", case.crash,
                        "-o", "result", "--json", "--state-dir", "state", "--rng-seed", str(number + 1), *flags,
                        "--", case.program, *case.args], folder)
        report = next(line for line in cost.output.splitlines() if line.startswith("{"))
        return Trial(json.loads(report)["runs"], cost)
    return run


def afl_tmin(case: Case, folder: Path, _number: int) -> Trial:
    cost = measure(["afl-tmin", "-i", case.crash, "-o", "result", "--", case.instrumented(), *case.args], folder)
    plain = re.sub(r"\x1b\[[0-9;]*m", "", cost.output)
    return Trial(int(re.search(r"Number of execs done : (\d+)", plain)[1]), cost)


def compare(case: Case, tools: dict[str, Tool], trials: int, has_seed: bool) -> list[Median]:
    """The tools take turns. Prints the row of each one's median time, and returns those trials."""
    results: dict[str, list[tuple[Trial, int, bool]]] = {name: [] for name in tools}
    for number in range(trials):
        for name, tool in tools.items():
            with tempfile.TemporaryDirectory(prefix="peers-") as folder:
                trial, result = tool(case, Path(folder), number), Path(folder, "result")
                check = subprocess.run([CASES / "check", PROGRAMS, case.name, result], capture_output=True)
                verdict = json.loads(check.stdout)
                size = verdict["bits"] if has_seed else result.stat().st_size
                results[name].append((trial, size, verdict["same_crash"]))
    medians = []
    for name, rows in results.items():
        trial, size, _ = sorted(rows, key=lambda row: row[0].cost.seconds)[trials // 2]
        same = all(row[2] for row in rows)
        print(f"| {case.name} | {name} | {trial.runs} | {trial.cost.seconds:.2f} | {trial.cost.peak_mib:.0f} "
              f"| {size} {'bits' if has_seed else 'bytes'} | {'yes' if same else 'NO'} |", flush=True)
        medians.append(Median(trial.runs, trial.cost.seconds, size, same))
    return medians


def spread(what: str, ratios: list[float]) -> list[str]:
    if not ratios:
        return []
    return [f"{what}, over {len(ratios)} cases: {min(ratios):.2f}x to {max(ratios):.2f}x, "
            f"geometric mean {statistics.geometric_mean(ratios):.2f}x"]


def shrinking(program: Path, cases: list[Case]) -> list[str]:
    times, sizes = [], []
    for case in cases:
        ours, theirs = compare(case, {"unflip": unflip(program), "afl-tmin": afl_tmin}, SHRINKING_TRIALS,
                               has_seed=False)
        # A tool that leaves the crash does another job.
        if ours.is_same_crash and theirs.is_same_crash:
            times.append(theirs.seconds / ours.seconds)
            sizes.append(ours.size / theirs.size)
    return (spread("afl-tmin's time over unflip's (goal: never under 1, mean 2)", times)
            + spread("unflip's size over afl-tmin's (goal: never over 1)", sizes))


def against_release(program: Path, release: Path, cases: list[Case]) -> list[str]:
    times, runs = [], []
    for case in cases:
        tools = {name: unflip(it, "--seed", case.seed) for name, it in (("unflip", program), ("release", release))}
        ours, theirs = compare(case, tools, REVERTING_TRIALS, has_seed=True)
        times.append(ours.seconds / theirs.seconds)
        runs.append(ours.runs / theirs.runs)
    return spread("time over the release's (goal: 1)", times) + spread("runs over the release's (goal: 1)", runs)


def reverting(program: Path, cases: list[Case]) -> list[str]:
    ratios, lines = [], []
    for case in cases:
        seeded = partial(unflip, program, "--seed", case.seed)
        if case.name == "slow-start":
            choices = ("--no-snapshot --jobs 1", "--no-snapshot --jobs 2", "")
            tools = {f"unflip {flags}": seeded(*flags.split()) for flags in choices}
            one, two, _ = compare(case, tools, REVERTING_TRIALS, has_seed=True)
            lines.append(f"--jobs 2 against --jobs 1 on slow-start: {one.seconds / two.seconds:.2f}x faster (goal: 1.4x)")
        else:
            note = seeded("--strategy", "cert", "--engine", "gdb-per-run", "--jobs", "1")
            [ours] = compare(case, {"unflip": seeded()}, REVERTING_TRIALS, has_seed=True)
            [theirs] = compare(case, {"the note": note}, 1, has_seed=True)
            ratios.append(theirs.seconds / ours.seconds)
    return spread("the note's time over unflip's", ratios) + lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unflip", type=Path)
    parser.add_argument("job", choices=["shrinking", "reverting", "release"])
    parser.add_argument("cases", nargs="*", help="names of folders in tests/cases")
    parser.add_argument("--release", type=Path, help="the unflip of an earlier release")
    args = parser.parse_intermixed_args()
    every = sorted(it.parent.name for it in CASES.glob("*/case.json"))
    names = args.cases or {"shrinking": SHRUNK, "reverting": REVERTED, "release": every}[args.job]
    subprocess.run([CASES / "build", PROGRAMS, *names], check=True, stdout=subprocess.DEVNULL)
    print("| Case | Tool | Runs | Seconds | Peak MiB | Result | Same crash |\n|---|---|--:|--:|--:|--:|---|")
    program, cases = args.unflip.resolve(), [Case(name) for name in names]
    if args.job == "release":
        lines = against_release(program, args.release.resolve(), cases)
    else:
        lines = shrinking(program, cases) if args.job == "shrinking" else reverting(program, cases)
    print("", *lines, sep="\n")


if __name__ == "__main__":
    main()
