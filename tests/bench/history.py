#!/usr/bin/env python3
"""usage: history.py UNFLIP OUTDIR [CASE...] [--jobs bisect,reference] [--rng-seed N]

Uses the cases of tests/real, which are built in OUTDIR. Only those in C and C++ are bisected.

bisect     Plants the mistake in a made-up history with merges, moved lines, a renamed file and commits that do not
           build. The commit must be right, and its first line the faulty one wherever the mistake leaves code.
reference  Explains the crash against the sound build, and prints where the faulty line stands among the suspects.

Exit status: 0 if every bisection is right, else 1.
"""
import argparse
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

REAL = Path(__file__).resolve().parent.parent / "real"
COMMITS = 24
Json = dict[str, Any]


def unflip(*arguments: str | Path, cwd: Path, state: Path) -> Json:
    command = [ARGS.unflip.resolve(), arguments[0], "--json", "--state-dir", state, *arguments[1:]]
    done = subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if not done.stdout:
        raise ValueError(done.stderr.strip()[-300:])
    return json.loads(done.stdout)


class History:
    """A repository in which every commit moves the faulty line, on either of two branches."""

    def __init__(self, top: Path, edit: Json, rng: random.Random):
        self.top, self.edit, self.rng, self.count = top, edit, rng, 0
        self.path = Path(edit["file"])
        # A mark in a comment finds the line again, wherever it has gone.
        self.change(lambda lines: lines.__setitem__(edit["line"] - 1, lines[edit["line"] - 1] + " /* here */"))
        (top / "checked.h").write_text("\n")
        self.git("init", "-b", "main")

    def git(self, *arguments: str | Path) -> str:
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", *arguments]
        variables = os.environ | {"GIT_CONFIG_GLOBAL": "/dev/null"}
        return subprocess.run(command, cwd=self.top, env=variables, check=True, capture_output=True, text=True).stdout.strip()

    def source(self) -> Path:
        return next(it for it in (self.top / self.renamed(), self.top / self.path) if it.exists())

    def renamed(self) -> Path:
        return self.path.with_stem(self.path.stem + "_renamed")

    def change(self, edit: Any) -> None:
        lines = self.source().read_text("latin-1").split("\n")
        edit(lines)
        self.source().write_text("\n".join(lines), "latin-1")

    def line(self) -> int:
        return next(at for at, it in enumerate(self.source().read_text("latin-1").split("\n"), 1) if "/* here */" in it)

    def commit(self, subject: str, branch: str, is_broken: bool = False) -> str:
        def remark(lines: list[str]) -> None:
            # The two branches write in different places, so that they merge without conflict.
            places = [at for at in range(1, self.line() - 3) if not lines[at] and not lines[at - 1].endswith("\\")]
            lines.insert(places[-1] if branch == "main" else 0, f"// remark {self.count}")

        self.count += 1
        self.change(remark)
        (self.top / "checked.h").write_text("#error broken\n" if is_broken else "\n")
        self.git("add", "--all")
        self.git("commit", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def rename(self) -> None:
        old = self.path.name.encode()
        self.git("mv", self.path, self.renamed())
        for file in (self.top / it for it in self.git("ls-files").split("\n")):
            lines = file.read_bytes().split(b"\n")
            file.write_bytes(b"\n".join(it.replace(old, self.renamed().name.encode())
                                        if it.startswith(b"#include") and self.names_it(it) else it for it in lines))

    def names_it(self, include: bytes) -> bool:
        name = include.split()[1].strip(b'<>"').decode()
        return f"/{self.path}".endswith(f"/{name}") or name == f"stb/{self.path}"

    def plant(self) -> None:
        at = self.line() - 1
        self.change(lambda lines: lines.__setitem__(at, lines[at].replace(self.edit["from"], self.edit["to"], 1)))

    def make(self) -> tuple[str, str]:
        """Gives the first commit and the faulty one. Each round is three commits on each branch, and a merge."""
        first, rounds = self.commit("start", "main"), COMMITS // 6
        faulty = (self.rng.randrange(rounds), self.rng.choice(["main", "side"]), self.rng.randrange(3))
        renaming, culprit = (self.rng.randrange(rounds), "main", 2), ""
        for round in range(rounds):
            self.git("branch", "--force", "side")
            for branch in ("side", "main"):
                self.git("checkout", branch)
                for step in range(3):
                    here = (round, branch, step)
                    if here == renaming:
                        self.rename()
                    if here == faulty:
                        self.plant()
                        culprit = self.commit("mistake", branch)
                    else:
                        # A broken commit just before the faulty one would rightly leave a range.
                        self.commit("other", branch, is_broken=step == 1 and (round, branch, 2) != faulty and self.rng.random() < 0.6)
            self.git("merge", "--no-ff", "-m", "merge", "side")
        return first, culprit


def bisect(folder: Path, case: Json, scratch: Path) -> tuple[bool, str]:
    top, [edit] = scratch / "repo", case["mistake"]
    shutil.copytree(ARGS.outdir / folder.name / "sound.src", top)
    history = History(top, edit, random.Random(f"{ARGS.rng_seed} {folder.name}"))
    first, culprit = history.make()
    # The file may have been renamed, and a file that is compiled by itself is then found by a pattern.
    words = [shlex.quote(it).replace("'{out}'", "reader") for it in case["compile"]]
    build = "cc -E checked.h > /dev/null && " + " ".join(f"{history.path.stem}*.c" if it == edit["file"] else it for it in words)
    subprocess.run(build, shell=True, cwd=top, check=True)
    target = ["--", "./reader", *case.get("args", ["@@"])]
    unflip("triage", folder / case["near"], "--per-bucket", "0", "-o", scratch / "bugs", *target, cwd=top, state=scratch / "state")
    found = unflip("bisect", scratch / "bugs", "--good", first, "--build", build, *target, cwd=top, state=scratch / "state")
    [bug] = found["bugs"]
    places = [(Path(it["file"]).name, it["line"]) for it in bug["lines"]]
    # An amalgamation numbers its lines as the files that it was made from do.
    is_renumbered = case["cause"]["file"] != history.path.name
    wanted = (case["cause"]["file"], edit["line"]) if is_renumbered else (history.source().name, history.line())
    is_first = bool(places) and (edit["to"] in bug["lines"][0]["source"] and places[0][0] == wanted[0] if is_renumbered else places[0] == wanted)
    [row] = json.loads((scratch / "bugs/triage.json").read_text())["bugs"]
    is_first = is_first and (Path(row["suspects"][0]["file"]).name, row["suspects"][0]["line"]) == places[0]
    is_right = bug["commit"] == culprit
    return is_right and (is_first or not edit["to"]), (
        f"commit {'right' if is_right else 'WRONG: ' + bug['answer']}, line {'first' if is_first else f'NOT first: {places[:3]} for {wanted}'}, "
        f"{found['builds']} builds for {found['commits']} commits, {len(found['skipped'])} skipped")


def reference(folder: Path, case: Json, scratch: Path) -> tuple[bool, str]:
    builds, cause = ARGS.outdir.resolve() / folder.name, case["cause"]
    report = unflip("minimize", "--seed", folder / case["seed"], "--crash", folder / case["near"], "-o", "out", "--max-runs", "100", "--explain",
                    "--reference", builds / "sound", "--", builds / "faulty", *case.get("args", ["@@"]), cwd=scratch, state=scratch / "state")
    suspects = report["explanation"]["suspects"]
    is_cause = [Path(it["file"] or "").name == cause["file"] and it["line"] in cause["lines"] for it in suspects]
    return True, f"suspect {is_cause.index(True) + 1}" if any(is_cause) else "not among the suspects"


def main() -> int:
    status = 0
    for folder in [REAL / it for it in ARGS.names] or sorted(it.parent for it in REAL.glob("*/case.json")):
        case = json.loads((folder / "case.json").read_text())
        if not (ARGS.outdir / folder.name / "faulty").exists():
            subprocess.run([REAL / "build", ARGS.outdir, folder.name, "--cases", folder.parent], check=True)
        for job in (it for it in (bisect, reference) if it.__name__ in ARGS.jobs and (it is reference or "compile" in case)):
            with tempfile.TemporaryDirectory(prefix="history-") as scratch:
                start = time.monotonic()
                try:
                    is_right, words = job(folder, case, Path(scratch))
                except ValueError as error:
                    is_right, words = False, f"FAILED: {error}"
            print(f"{folder.name} {job.__name__}: {words}; {time.monotonic() - start:.0f} s", flush=True)
            status |= not is_right
    return status


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("unflip", type=Path)
    parser.add_argument("outdir", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--jobs", default="bisect,reference")
    parser.add_argument("--rng-seed", default="1")
    ARGS = parser.parse_intermixed_args()
    sys.exit(main())
