"""The cases that the benchmarks run, each with its referee, and how a command is timed."""
import json
import os
import runpy
import signal
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
TARGET = TESTS.parent / "target"
SCORE = runpy.run_path(str(TESTS / "real/score"))
STOPPED_EARLY = 3


class Case:
    def __init__(self, folder: Path) -> None:
        self.name, self.folder = folder.name, folder
        self.facts = json.loads((folder / "case.json").read_text())
        self.seed, self.crash = (folder / self.facts[key] for key in ("seed", "crash"))
        self.args: list[str] = self.facts["args"]
        self.is_text: bool = self.facts.get("text", False)


class RealCase(Case):
    """A library in tests/real. $REAL_BUILDS and $INSTRUMENTED_BUILDS name folders in which it is built already."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.program = self.built("REAL_BUILDS") / "faulty"

    def built(self, variable: str, *flags: str) -> Path:
        if variable in os.environ:
            return Path(os.environ[variable]).resolve() / self.name
        subprocess.run([TESTS / "real/build", TARGET / "real", self.name, "--cases", self.folder.parent, *flags], check=True)
        return TARGET / "real" / self.name

    def instrumented(self) -> Path:
        return self.built("INSTRUMENTED_BUILDS", "--afl") / "afl"

    def is_same_bug(self, file: Path) -> bool:
        return [SCORE["crashes"](self.program.with_name(it), self.args, file) for it in ("faulty", "sound")] == [True, False]


class SmallCase(Case):
    """A program in tests/cases."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.program = TARGET / "cases" / self.name
        subprocess.run([TESTS / "cases/build", self.program.parent, self.name], check=True, stdout=subprocess.DEVNULL)

    def instrumented(self) -> Path:
        out, source = self.program.with_suffix(".afl"), next(self.folder.glob("target.*"))
        words = [word.format(src=source, out=out) for word in self.facts["compile"][1:]]
        subprocess.run(["afl-clang-fast", *words], check=True, capture_output=True)
        return out

    def is_same_bug(self, file: Path) -> bool:
        check = subprocess.run([TESTS / "cases/check", self.program.parent, self.name, file], capture_output=True)
        return json.loads(check.stdout)["same_crash"]


@dataclass
class Cost:
    seconds: float
    output: str

    def report(self) -> dict:
        """What `unflip --json` printed."""
        return json.loads(next(line for line in self.output.splitlines() if line.startswith("{")))


def measure(argv: list, folder: Path, limit: float | None = None) -> Cost:
    """Times a whole command. After `limit` seconds it gets Ctrl-C."""
    # Many shells export RUST_BACKTRACE, which would make each of a peer's panics a hundred times slower.
    environment = os.environ | {"RUST_BACKTRACE": "0", "AFL_SKIP_CPUFREQ": "1", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES": "1"}
    with open(folder / "log", "w") as log:
        # A background job ignores SIGINT, and the command would inherit that and never stop.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGALRM, lambda *_: os.killpg(process.pid, signal.SIGINT))
        start = time.monotonic()
        process = subprocess.Popen(argv, cwd=folder, env=environment, stdin=subprocess.DEVNULL,
                                   stdout=log, stderr=log, start_new_session=True)
        signal.setitimer(signal.ITIMER_REAL, limit or 0)
        status, seconds = process.wait(), time.monotonic() - start
        signal.setitimer(signal.ITIMER_REAL, 0)
    output = (folder / "log").read_text(errors="replace")
    if status not in (0, STOPPED_EARLY) and not (limit and seconds >= limit):
        sys.exit(f"{argv[0]} failed:\n{output[-2000:]}")
    return Cost(seconds, output)


def spread(what: str, ratios: list[float]) -> None:
    if ratios:
        print(f"{what}, over {len(ratios)} cases: {min(ratios):.2f} to {max(ratios):.2f},",
              f"geometric mean {statistics.geometric_mean(ratios):.2f}")
