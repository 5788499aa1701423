#!/usr/bin/env python3
"""Runs unflip and its peers in turn on the same targets, and prints what each cost and achieved.

usage: peers.py UNFLIP PICIRE [CASE...]
"""
import json
import os
import re
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

CASES = Path(__file__).resolve().parents[1] / "cases"
PROGRAMS = Path(__file__).resolve().parents[2] / "target/cases"
COMPARED = ["typical", "single-bit", "figure1", "png-spans"]
# These show whether a tool stays with the crash.
DRIFTING = ["neighbours", "stripped-stdin"]
TRIALS = 5
# The fork servers are close, and their times vary from one trial to the next.
FORK_SERVER_TRIALS = 15
# picire would need hours on these files; it is scored on the best that it has reached by then.
PICIRE_SECONDS = 10

# picire's test: the same signal and frames under a new GDB. It keeps the count and the smallest hit.
GDB_TEST = """#!/bin/sh
printf . >>{folder}/count
cp "$1" {folder}/input
stack=$(gdb -nx -batch -iex 'set debuginfod enabled off' -ex {run} -ex 'bt 12' {program} 2>/dev/null |
  sed -n 's/^#[0-9]* *\\(0x[0-9a-f]* in \\)\\?\\([^ ]*\\) (.*)\\(.*\\)/\\1\\2\\3/p; /received signal/p')
[ -e {folder}/expected ] || echo "$stack" >{folder}/expected
[ "$stack" = "$(cat {folder}/expected)" ] || exit 1
[ "$(stat -c %s "$1")" -gt "$(stat -c %s {folder}/result)" ] || {{ cp "$1" {folder}/new; mv {folder}/new {folder}/result; }}
"""


@dataclass
class Cost:
    seconds: float
    peak_mib: float
    output: str


@dataclass
class Trial:
    runs: int
    cost: Cost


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


def unflip(*flags: str) -> Callable[[Case, Path, int], Trial]:
    def run(case: Case, folder: Path, number: int) -> Trial:
        cost = measure([Path(sys.argv[1]).resolve(), "minimize", "--seed", case.seed, "--crash", case.crash,
                        "-o", "result", "--json", "--state-dir", "state", "--rng-seed", str(number + 1), *flags,
                        "--", case.program, *case.args], folder)
        report = next(line for line in cost.output.splitlines() if line.startswith("{"))
        return Trial(json.loads(report)["runs"], cost)
    return run


def afl_tmin(case: Case, folder: Path, _number: int) -> Trial:
    cost = measure(["afl-tmin", "-i", case.crash, "-o", "result", "--", case.instrumented(), *case.args], folder)
    plain = re.sub(r"\x1b\[[0-9;]*m", "", cost.output)
    return Trial(int(re.search(r"Number of execs done : (\d+)", plain)[1]), cost)


def picire(case: Case, folder: Path, _number: int) -> Trial:
    place = f"{folder}/input"
    run = f"run {shlex.join(case.args).replace('@@', place)} <{place} >/dev/null"
    test = folder / "test.sh"
    test.write_text(GDB_TEST.format(folder=folder, run=shlex.quote(run), program=shlex.quote(str(case.program))))
    test.chmod(0o755)
    (folder / "result").write_bytes(case.crash.read_bytes())
    subprocess.run([test, case.crash], check=True)
    cost = measure([Path(sys.argv[2]).resolve(), "--input", case.crash, "--test", test, "--atom", "char",
                    "--encoding", "latin-1", "--out", "out", "--quiet"], folder, PICIRE_SECONDS)
    return Trial((folder / "count").stat().st_size, cost)


def compare(case: Case, name: str, tool: Callable[[Case, Path, int], Trial], trials: int) -> float:
    """Prints the row of the trial with the median time, and returns that time."""
    rows = []
    for number in range(trials):
        with tempfile.TemporaryDirectory(prefix="peers-") as folder:
            trial, result = tool(case, Path(folder), number), Path(folder, "result")
            verdict = json.loads(subprocess.run([CASES / "check", PROGRAMS, case.name, result], capture_output=True).stdout)
            is_toward_seed = name not in ("afl-tmin", "picire")
            size = f"{verdict['bits']} bits" if is_toward_seed else f"{result.stat().st_size} bytes"
            rows.append((trial, size, verdict["same_crash"]))
    trial, size, _ = sorted(rows, key=lambda row: row[0].cost.seconds)[trials // 2]
    same = "yes" if all(row[2] for row in rows) else "NO"
    print(f"| {case.name} | {name} | {trial.runs} | {trial.cost.seconds:.2f} | {trial.cost.peak_mib:.0f} "
          f"| {size} | {same} |", flush=True)
    return trial.cost.seconds


def compare_fork_servers(case: Case) -> str:
    """The cost of one more run: the note's method makes enough of them for a difference to show."""
    def attempt(tool: Callable[[Case, Path, int], Trial]) -> Trial:
        with tempfile.TemporaryDirectory(prefix="peers-") as folder:
            return tool(case, Path(folder), 0)

    ours, theirs = [], []
    for _ in range(FORK_SERVER_TRIALS):
        short, long = (attempt(unflip("--snapshot", "--jobs", "1", *flags)) for flags in ([], ["--strategy", "cert"]))
        ours.append((long.cost.seconds - short.cost.seconds) / (long.runs - short.runs))
        trial = attempt(afl_tmin)
        theirs.append(trial.cost.seconds / trial.runs)
    snapshot, fork_server = statistics.median(ours) * 1000, statistics.median(theirs) * 1000
    return (f"a run of {case.name} with --snapshot: {snapshot:.2f} ms, {snapshot / fork_server:.2f}x "
            f"the {fork_server:.2f} ms of afl-tmin's fork server (goal: at most 1x)")


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    # A background job ignores SIGINT, and picire would inherit that and never stop.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    chosen = sys.argv[3:] or [*COMPARED, *DRIFTING, "slow-start"]
    subprocess.run([CASES / "build", PROGRAMS, *chosen], check=True, stdout=subprocess.DEVNULL)
    print("| Case | Tool | Runs | Seconds | Peak MiB | Result | Same crash |\n|---|---|--:|--:|--:|--:|---|")
    ratios, against_afl = [], []
    for case in map(Case, chosen):
        if case.name == "slow-start":
            one, two = (compare(case, f"unflip --jobs {jobs}", unflip("--jobs", jobs), TRIALS) for jobs in "12")
            compare(case, "unflip --snapshot", unflip("--snapshot"), TRIALS)
            ratios.append(f"--jobs 2 against --jobs 1 on slow-start: {one / two:.2f}x faster (goal: 1.4x)")
            continue
        ours, theirs = compare(case, "unflip", unflip(), TRIALS), compare(case, "afl-tmin", afl_tmin, TRIALS)
        if case.name in COMPARED:
            against_afl.append(theirs / ours)
        compare(case, "picire", picire, 1)
        # On figure1 the note with a new GDB per run would take several minutes.
        if case.name == "figure1":
            ratios.append(compare_fork_servers(case))
        else:
            note = compare(case, "the note", unflip("--strategy", "cert", "--engine", "gdb-per-run", "--jobs", "1"), 1)
            if case.name == "typical":
                ratios.append(f"against the note with a new GDB per run, on typical: {note / ours:.0f}x faster (goal: 50x)")
    if against_afl:
        ratios.append(f"against afl-tmin, geometric mean: {statistics.geometric_mean(against_afl):.2f}x faster (goal: 2x)")
    print("", *ratios, sep="\n")


if __name__ == "__main__":
    main()
