//! Snapshots are used where they pay and can be trusted, and step aside where they cannot.

use unflip_core::reproduce::STABLE_HITS;

use crate::planted::{build, minimize, processes_of};
use crate::support::{Finished, Sandbox};

const SEED: [u8; 64] = [b'@'; 64];

/// Minimizes a crash of `slow_start`, asserts the right result, and counts the real starts.
#[track_caller]
fn minimize_after(start_up: &str, flags: &[&str], input: &[&str]) -> (Finished, usize) {
    let (sandbox, program) = (Sandbox::new(), build("slow_start.c", "gcc -g -pthread"));
    let (mut crash, mut best) = ([b'^'; 64], SEED);
    for file in [&mut crash, &mut best] {
        (file[10], file[20]) = (b'A', b'C');
    }
    let starts = format!("--env=STARTS={}", sandbox.path("starts").display());
    let rest = [
        flags,
        &[&starts, "--", program.to_str().unwrap(), start_up],
        input,
    ]
    .concat();
    let finished = minimize(&sandbox, SEED, crash, &rest).exited(0);
    assert_eq!(sandbox.read("out"), best, "{start_up}: {}", finished.stderr);
    assert_eq!(processes_of(&sandbox), []);
    (finished, sandbox.read("starts").len())
}

#[test]
fn most_runs_skip_the_start_up_yet_see_fresh_offsets_and_thread_ids() {
    let (_, without) = minimize_after("plain", &["--no-snapshot", "--strategy=cert"], &["@@"]);
    for (start_up, input) in [("plain", &["@@"][..]), ("plain", &[]), ("helper", &["@@"])] {
        let (finished, starts) =
            minimize_after(start_up, &["--snapshot", "--strategy=cert"], input);
        assert!(
            !finished.stderr.contains("--snapshot"),
            "{}",
            finished.stderr
        );
        assert!(starts < without / 2, "{starts} starts against {without}");
    }
}

#[test]
fn what_copies_would_share_turns_it_off_with_the_reason() {
    let reasons = [
        ("thread", "other threads"),
        ("shared", "shared memory"),
        ("pipe", "a pipe"),
        ("knows", "ended differently"),
    ];
    for (start_up, reason) in reasons {
        minimize_after(start_up, &["--snapshot"], &["@@"])
            .0
            .said(&["--snapshot is off", reason]);
    }
    minimize_after("plain", &["--snapshot", "--engine=gdb"], &["@@"])
        .0
        .said(&["runs under GDB cannot be forked"]);
}

#[test]
fn copies_that_go_wrong_only_near_the_end_do_not_spoil_the_result() {
    for start_up in ["lenient", "strict"] {
        minimize_after(start_up, &["--snapshot"], &["@@"])
            .0
            .said(&["--snapshot is off"]);
    }
}

#[test]
fn output_from_before_the_snapshot_belongs_to_every_run() {
    let sandbox = Sandbox::new();
    crate::planted::script(
        &sandbox,
        "decoder",
        r#"printf 'got '; read -r text < "$1"; echo "$text""#,
    );
    let rest = [
        "--snapshot",
        "--fail-on-output=got .1",
        "--",
        "./decoder",
        "@@",
    ];
    let finished = minimize(&sandbox, "0".repeat(40), "1".repeat(40), &rest).exited(0);
    assert!(
        !finished.stderr.contains("--snapshot"),
        "{}",
        finished.stderr
    );
    assert_eq!(finished.json()["bits"], 1);
}

#[test]
fn a_slow_start_is_skipped_unasked_and_in_silence_unless_that_is_refused() {
    let (unasked, starts) = minimize_after("slow", &["--jobs=1"], &["@@"]);
    let runs = |finished: &Finished| finished.json()["runs"].as_u64().unwrap() as usize;
    // The result of a forked search is run afresh this often, however short the search.
    let audit = STABLE_HITS as usize;
    assert!(
        starts - audit < (runs(&unasked) - audit) / 2,
        "{starts} of {}",
        runs(&unasked)
    );
    assert!(!unasked.stderr.contains("snapshot"), "{}", unasked.stderr);
    let (refused, starts) = minimize_after("slow", &["--no-snapshot", "--jobs=1"], &["@@"]);
    assert_eq!(starts, runs(&refused));
}

/// Shrinks a crash of `harness.c` with no seed. Returns the result, the report and the real starts.
fn shrink_harness(compiler: &str, flags: &[&str]) -> (Vec<u8>, serde_json::Value, usize) {
    let (sandbox, program) = (Sandbox::new(), build("harness.c", compiler));
    let padding = "-".repeat(60);
    sandbox.write("crash", ["FREE1", "", "", "FREE2USE"].join(&padding));
    let starts = format!("--env=STARTS={}", sandbox.path("starts").display());
    let start = [
        "minimize",
        "--crash=crash",
        "-o=out",
        "--json",
        "--jobs=1",
        &starts,
    ];
    let end = ["--", program.to_str().unwrap(), "@@"];
    let finished = sandbox.run([&start[..], flags, &end].concat()).exited(0);
    assert!(!finished.stderr.contains("snapshot"), "{}", finished.stderr);
    assert_eq!(processes_of(&sandbox), []);
    (
        sandbox.read("out"),
        finished.json(),
        sandbox.read("starts").len(),
    )
}

/// Without `FREE1` the block is freed elsewhere, and only the report tells that bug from this one.
/// The padding also cancels out into what looks like an XOR sum.
#[test]
fn harnesses_are_forked_and_known_reports_are_skipped_with_no_change_to_the_result() {
    let libfuzzer = "clang -g -fsanitize=address,fuzzer";
    let (fresh, fresh_report, _) = shrink_harness(libfuzzer, &["--no-snapshot"]);
    assert_eq!(fresh, b"FREE1USE");
    for compiler in [libfuzzer, "afl-clang-fast -g -fsanitize=address,fuzzer"] {
        let (forked, report, starts) = shrink_harness(compiler, &["--snapshot"]);
        assert_eq!(forked, fresh);
        assert_eq!(
            report["other_crashes"].as_array().map(Vec::len),
            Some(1),
            "{report:#}"
        );
        // The result of a forked search is run afresh this often, however short the search.
        assert!(
            starts - (STABLE_HITS as usize) < fresh_report["runs"].as_u64().unwrap() as usize / 2,
            "{starts}"
        );
    }
}
