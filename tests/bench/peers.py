#!/usr/bin/env python3
"""Runs unflip and one peer in turns on the same jobs, and prints what each cost and achieved.

`afl-tmin` and `shrinkray` shrink the crash file with no seed. `release` is an earlier unflip, with the seed, and
`no-structure` this one with that option, with the seed and with none. A referee says whether each result is still
the planted bug, and a case in which a tool has left it gives no ratio.
"""
import argparse
import bisect
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable

from subjects import SCORE, TESTS, Case, RealCase, SmallCase, measure, spread

# Every small case with a stable crash and a program that afl-clang-fast can build, but for the one that sleeps.
SMALL = ["asan-overflow", "expat-columns", "figure1", "jpeg-warnings", "length-text", "neighbours", "parity",
         "png-spans", "recursion", "single-bit", "smashed-return", "stripped-stdin", "thread", "threshold",
         "two-causes", "typical", "zlib-long-line"]
POLL_SECONDS = 0.002
# shrinkray's test: the same status, and the same place or kind in the last message.
ENDING = """ASAN_OPTIONS=symbolize=0:detect_leaks=0 sh -c '"$@" 2>&1 >/dev/null; echo "status $?"' sh {command} 2>/dev/null |
  grep -aoE 'SUMMARY: .*|panicked at .*|Assertion .*|instance of .*|^status .*'"""
SAME_CRASH = """#!/bin/sh
ending() {{ {ending}; }}
[ "$1" != --print ] || {{ ending "$2"; exit; }}
printf . >>{folder}/count
[ "$(ending "$1")" = "$(cat {folder}/expected)" ]
"""


@dataclass
class Trial:
    seconds: float
    runs: int
    # The result's length, or with a seed its edit distance from that.
    size: int = 0
    is_same_bug: bool = False
    # When unflip first held a result as small as its peer's last, if it ever did.
    seconds_to_match: float | None = None


Tool = Callable[[Case, Path, int], Trial]


def result_in(folder: Path, case: Case) -> Path:
    return folder / f"result{case.crash.suffix}"


def unflip(program: Path, *flags: str | Path) -> Tool:
    def run(case: Case, folder: Path, number: int) -> Trial:
        cost = measure([program, "minimize", "--crash", case.crash, "-o", result_in(folder, case), "--json", "--state-dir",
                        "state", "--rng-seed", str(number + 1), *flags, "--", case.program, *case.args], folder)
        return Trial(cost.seconds, cost.report()["runs"])
    return run


def racing(program: Path, goal: Callable[[], int]) -> Tool:
    """unflip, with the time at which its journal first held a result of `goal` bytes or fewer."""
    def run(case: Case, folder: Path, number: int) -> Trial:
        # The seconds at which the journal was first seen to have each length.
        start, seen, is_over = time.monotonic(), {}, threading.Event()

        def watch() -> None:
            journal = None
            while not is_over.wait(POLL_SECONDS):
                if journal := journal or next(folder.glob("state/sessions/*/journal.jsonl"), None):
                    seen.setdefault(journal.stat().st_size, time.monotonic() - start)
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        trial = unflip(program)(case, folder, number)
        is_over.set()
        watcher.join()

        [journal] = folder.glob("state/sessions/*/journal.jsonl")
        lines = journal.read_bytes().splitlines(keepends=True)
        hits = [at + 1 for at, line in enumerate(lines) if json.loads(line).get("type") in ("baseline", "accepted", "relative")]

        def is_small_enough(count: int) -> bool:
            """Has unflip write the best result of a copy of the session that ends after so many lines."""
            copy, out = folder / f"copy-{count}", folder / f"after-{count}"
            shutil.copytree(journal.parent, copy)
            (copy / journal.name).write_bytes(b"".join(lines[:count]))
            measure([program, "minimize", copy, "--max-runs", "1", "-o", out, "--state-dir", "state", "--", case.program,
                     *case.args], folder)
            return out.stat().st_size <= goal()
        if (first := bisect.bisect_left(hits, True, key=is_small_enough)) == len(hits):
            return trial
        length = sum(map(len, lines[:hits[first]]))
        return replace(trial, seconds_to_match=next((at for size, at in seen.items() if size >= length), trial.seconds))
    return run


def shrinkray(program: Path, limit: float) -> Tool:
    def run(case: Case, folder: Path, _number: int) -> Trial:
        command = " ".join('"$1"' if it == "@@" else shlex.quote(it) for it in [str(case.program), *case.args])
        test = folder / "test.sh"
        test.write_text(SAME_CRASH.format(folder=shlex.quote(str(folder)), ending=ENDING.format(command=command)))
        test.chmod(0o755)
        (folder / "expected").write_bytes(subprocess.run([test, "--print", case.crash], capture_output=True).stdout)
        # With an extension that it knows, shrinkray would download a grammar for the file as it runs.
        file = Path(shutil.copyfile(case.crash, folder / "input"))
        cost = measure([program, "--ui", "basic", "--no-llm", "--no-history", "--formatter", "none", "--seed", "1",
                        "--input-type", "arg", test, file], folder, limit)
        file.rename(result_in(folder, case))
        return Trial(cost.seconds, (folder / "count").stat().st_size)
    return run


def compare(case: Case, tools: list[Tool], trials: int, has_seed: bool = False) -> list[Trial]:
    """The tools take turns. Returns each one's trial of median time, which is the same bug only if all its trials are."""
    results: list[list[Trial]] = [[] for _ in tools]
    for number in range(trials):
        for tool, rows in zip(tools, results):
            with tempfile.TemporaryDirectory(prefix="peers-") as folder:
                trial, result = tool(case, Path(folder), number), result_in(Path(folder), case)
                data = result.read_bytes()
                size = SCORE["distance"](case.seed.read_bytes(), data) if has_seed else len(data)
                rows.append(replace(trial, size=size, is_same_bug=case.is_same_bug(result)))
    return [replace(sorted(rows, key=lambda it: it.seconds)[trials // 2], is_same_bug=all(it.is_same_bug for it in rows))
            for rows in results]


def table(peer: str, cases: list[Case], race: Callable[[Case], list[Trial]], extra: str = "") -> list[tuple[Trial, Trial]]:
    """Prints a row for each case. Returns our trial and the peer's, where both kept the bug."""
    print(f"| Case | unflip: seconds | Runs | Size | {peer}: seconds | Runs | Size | Left the bug |" + (extra and f" {extra} |"))
    print("|---|--:|--:|--:|--:|--:|--:|---|" + (extra and "--:|"))
    pairs = []
    for case in cases:
        theirs, ours = race(case)
        cells = [f"`{case.name}`", *(f"{it.seconds:.2f} | {it.runs:,} | {it.size:,}" for it in (ours, theirs)),
                 ", ".join(name for name, it in (("unflip", ours), (peer, theirs)) if not it.is_same_bug)]
        if extra:
            cells.append("never" if ours.seconds_to_match is None else f"{ours.seconds_to_match:.2f}")
        print("|", " | ".join(cells), "|", flush=True)
        if ours.is_same_bug and theirs.is_same_bug:
            pairs.append((ours, theirs))
    print()
    return pairs


def against_afl_tmin(args: argparse.Namespace, cases: list[Case]) -> None:
    def race(case: Case) -> list[Trial]:
        program, sizes = case.instrumented(), []

        def afl_tmin(case: Case, folder: Path, _number: int) -> Trial:
            cost = measure(["afl-tmin", "-i", case.crash, "-o", result_in(folder, case), "--", program, *case.args], folder)
            sizes.append(result_in(folder, case).stat().st_size)
            plain = re.sub(r"\x1b\[[0-9;]*m", "", cost.output)
            return Trial(cost.seconds, int(re.search(r"Number of execs done : (\d+)", plain)[1]))
        return compare(case, [afl_tmin, racing(args.unflip, lambda: sizes[-1])], args.trials)
    pairs = table("afl-tmin", cases, race, "unflip: seconds to afl-tmin's size")
    spread("unflip's size over afl-tmin's (goal: never over 1)", [ours.size / theirs.size for ours, theirs in pairs])
    spread("afl-tmin's time over unflip's (goal: mean 3)", [theirs.seconds / ours.seconds for ours, theirs in pairs])
    matched = [theirs.seconds / ours.seconds_to_match for ours, theirs in pairs if ours.seconds_to_match]
    spread("afl-tmin's time over unflip's time to reach its size (goal: never under 1, mean 10)", matched)
    print(f"cases in which unflip never reached that size: {len(pairs) - len(matched)}")


def against_shrinkray(args: argparse.Namespace, cases: list[Case]) -> None:
    tools = [shrinkray(args.peer, args.seconds), unflip(args.unflip, "--max-time", str(args.seconds))]
    pairs = table("shrinkray", [it for it in cases if it.is_text], lambda case: compare(case, tools, 1))
    spread("unflip's size over shrinkray's (goal: mean 1)", [ours.size / theirs.size for ours, theirs in pairs])
    spread("shrinkray's time over unflip's (goal: mean 10)", [theirs.seconds / ours.seconds for ours, theirs in pairs])
    print(f"cases in which shrinkray was stopped after {args.seconds} s: {sum(it.seconds >= args.seconds for _, it in pairs)}")


def against_release(args: argparse.Namespace, cases: list[Case]) -> None:
    def race(case: Case) -> list[Trial]:
        return compare(case, [unflip(it, "--seed", case.seed) for it in (args.peer, args.unflip)], args.trials, has_seed=True)
    pairs = table("The release", cases, race)
    spread("unflip's time over the release's (goal: 0.7)", [ours.seconds / theirs.seconds for ours, theirs in pairs])
    spread("unflip's runs over the release's (goal: 1)", [ours.runs / theirs.runs for ours, theirs in pairs])


def against_no_structure(args: argparse.Namespace, cases: list[Case]) -> None:
    for job, has_seed in (("with a seed", True), ("with none", False)):
        def race(case: Case) -> list[Trial]:
            flags = ["--max-runs", "10000", *(["--seed", case.seed] if has_seed else [])]
            return compare(case, [unflip(args.unflip, *flags, "--no-structure"), unflip(args.unflip, *flags)], 1, has_seed)
        pairs = table("--no-structure", cases, race)
        spread(f"size over that with --no-structure, {job} (goal: never over 1)", [ours.size / plain.size for ours, plain in pairs])


def main() -> None:
    jobs = {"afl-tmin": against_afl_tmin, "shrinkray": against_shrinkray, "release": against_release,
            "no-structure": against_no_structure}
    absolute = lambda path: Path(path).absolute()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unflip", type=absolute)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("names", nargs="*", help="the cases to run; by default $CASES, or else all")
    parser.add_argument("--peer", type=absolute, help="shrinkray, or the unflip of an earlier release")
    parser.add_argument("--cases", type=absolute, default=TESTS / "real", help="another folder of real libraries")
    parser.add_argument("--small", action="store_true", help="the small programs of tests/cases instead")
    parser.add_argument("--trials", type=int, default=os.environ.get("TRIALS", 3))
    parser.add_argument("--seconds", type=int, default=os.environ.get("SHRINKRAY_SECONDS", 600),
                        help="when shrinkray and unflip are stopped, and scored on what they have reached")
    args = parser.parse_intermixed_args()
    if args.job in ("shrinkray", "release") and not args.peer:
        parser.error(f"{args.job} needs --peer")
    names = args.names or os.environ.get("CASES", "").split()
    if args.small:
        cases = [SmallCase(TESTS / "cases" / name) for name in names or SMALL]
    else:
        cases = [RealCase(args.cases / name) for name in names or sorted(it.parent.name for it in args.cases.glob("*/case.json"))]
    jobs[args.job](args, cases)


if __name__ == "__main__":
    main()
