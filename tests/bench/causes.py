#!/usr/bin/env python3
"""usage: causes.py UNFLIP

Explains each case in tests/causes, and prints where its faulty line stands in the trail and among the
suspects. For a campaign, prints how well its files were grouped into bugs.
Exit status: 0 if every goal is met, else 1.
"""
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

CASES = Path(__file__).resolve().parent.parent / "causes"
LONGEST_TRAIL, MOST_SECONDS, LEAST_SHARE = 20, 10, 0.95
Json = dict[str, Any]


class Score(NamedTuple):
    lines: int
    in_trail: int | None
    suspect: int | None
    seconds: float


def run(folder: Path, case: Json, arguments: list[str | Path]) -> tuple[Json, float]:
    """Builds the case's target, and gives unflip's JSON and the time that it took."""
    with tempfile.TemporaryDirectory() as scratch:
        names = {"{src}": next(folder.glob("target.*")), "{out}": Path(scratch, "target")}
        subprocess.run([names.get(word, word) for word in case["compile"]], cwd=scratch, check=True)
        command = [Path(sys.argv[1]).resolve(), *arguments, "--explain", "--json", "-o", "out", "--state-dir", "state",
                   "--", names["{out}"], *case["args"]]
        start = time.monotonic()
        done = subprocess.run(command, cwd=scratch, capture_output=True, check=True)
        return json.loads(done.stdout), time.monotonic() - start


def explain(folder: Path, case: Json) -> Score:
    report, seconds = run(folder, case, ["minimize", "--seed", folder / case["seed"], "--crash", folder / case["crash"]])

    def place(steps: list[Json]) -> int | None:
        lines = (step["line"] if Path(step["file"] or "").stem == "target" else None for step in steps)
        return next((number for number, line in enumerate(lines, 1) if line in case["cause_lines"]), None)

    trail, suspects = report["explanation"]["trail"], report["explanation"]["suspects"]
    return Score(len(trail), place(trail), place(suspects), seconds)


def pairs(bugs: list[Json]) -> set[tuple[str, str]]:
    names = (sorted(Path(file).name for file in bug["files"]) for bug in bugs)
    return {pair for files in names for pair in itertools.combinations(files, 2)}


def group(folder: Path, case: Json) -> bool:
    results, seconds = run(folder, case, ["triage", folder / "crashes", "--seeds", folder / "seeds"])
    found, planted = pairs(results["bugs"]), pairs(list(case["bugs"].values()))
    precision, recall = (len(found & planted) / max(len(whole), 1) for whole in (found, planted))
    print(f"{folder.name}: {len(results['bugs'])} bugs of {len(case['bugs'])} in {len(results['buckets'])} buckets, "
          f"precision {precision:.2f}, recall {recall:.2f}, {seconds:.1f} s")
    return len(results["bugs"]) == len(case["bugs"]) and min(precision, recall) >= LEAST_SHARE


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sets: dict[str, list[Score]] = defaultdict(list)
    goals = []
    for path in sorted(CASES.glob("*/case.json")):
        case = json.loads(path.read_text())
        if "bugs" in case:
            goals.append(group(path.parent, case))
            continue
        score = explain(path.parent, case)
        sets[case.get("set", "first")].append(score)
        print(f"{path.parent.name}: step {score.in_trail} of {score.lines}, suspect {score.suspect}, {score.seconds:.1f} s")
    for name, scores in sets.items():
        on_trail = sum(bool(score.in_trail) and score.lines <= LONGEST_TRAIL for score in scores)
        suspected, slowest = sum(bool(score.suspect) for score in scores), max(score.seconds for score in scores)
        print(f"{name} set of {len(scores)}: {on_trail} on the trail (goal 7), {suspected} among the suspects (goal 6), "
              f"the slowest in {slowest:.1f} s (goal {MOST_SECONDS})")
        goals.append(on_trail >= 7 and suspected >= 6 and slowest <= MOST_SECONDS)
    return 0 if all(goals) else 1


if __name__ == "__main__":
    sys.exit(main())
