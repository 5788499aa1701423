//! Checksums, nested archives, `--repair` and fixed offsets, through the real program.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};
use unflip_core::wire::ExportFormat;

use crate::archives::shell;
use crate::inputs::{minimize, survivors};
use crate::report::{apply_patch_list, reporter, text_of};
use crate::support::samples::Noise;
use crate::support::{Running, Sandbox, assert_contains, compile, compile_with, tests_path};

/// The program of one of `tests/structured`, and a sandbox with its files as `seed` and `crash`.
fn case(name: &str) -> (Sandbox, PathBuf) {
    let (sandbox, folder) = (Sandbox::new(), tests_path("structured").join(name));
    let case: Value = serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
    for role in ["seed", "crash", "repair"] {
        if let Some(file) = case[role].as_str() {
            fs::copy(folder.join(file), sandbox.path(role)).unwrap();
        }
    }
    let command: Vec<String> = serde_json::from_value(case["compile"].clone()).unwrap();
    (sandbox, compile_with(&folder.join("target.c"), &command))
}

fn script(sandbox: &Sandbox, name: &str, body: &str) {
    let path = sandbox.write(name, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn pixels_are_reverted_behind_crcs_and_a_stream_cut_across_chunks() {
    let (sandbox, program) = case("png-pixels");
    let report = minimize(&sandbox, "--seed seed --crash crash", &program)
        .exited(0)
        .json();
    let mut places = survivors(&report, &["member", "offset"])
        .as_array()
        .unwrap()
        .clone();
    places.dedup();
    assert_eq!(places.len(), 4);
    assert_eq!(places[0][0], "zlib stream at 0x3ca");
    assert!(
        report["recomputed"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["name"] == "CRC-32")
    );
    let alone = Running::new(sandbox.program(&program).arg("out")).wait();
    alone.exited(134).said(&["planted: fourth-corner"]);
}

/// Minimizes a case, whose result must give its planted abort, and returns the report.
fn assert_planted(name: &str, flags: &str, planted: &str) -> (Sandbox, Value) {
    let (sandbox, program) = case(name);
    let report = minimize(&sandbox, flags, &program).exited(0).json();
    let alone = Running::new(sandbox.program(&program).arg("out")).wait();
    alone.exited(134).said(&[planted]);
    (sandbox, report)
}

#[test]
fn sums_are_found_after_sync_words_in_lines_of_hex_and_in_a_directory_of_streams() {
    for (name, planted) in [
        ("ogg-pages", "coupled-residue"),
        ("hex-firmware", "bank-switch"),
        ("game-pak", "door-dialog"),
    ] {
        let flags = "--seed seed --crash crash --max-runs 500";
        let (_, report) = assert_planted(name, flags, planted);
        assert!(report["changes"].as_u64() <= Some(24), "{name}: {report}");
    }
}

#[test]
fn counted_kinds_tables_of_offsets_mixed_lengths_and_indented_blocks_are_cut() {
    for (name, planted, most) in [
        ("riff-bank", "pingpong-reversed", 72 + 4),
        ("mp4-offsets", "slice-type", 81),
        ("tls-flights", "early-empty-protocol", 2 * 63),
        ("py-script", "continue-in-finally", 56),
        ("sexpr-rules", "delayed-splice", 18),
    ] {
        let (sandbox, _) = assert_planted(name, "--crash crash --max-runs 5000", planted);
        let size = sandbox.read("out").len();
        assert!(size <= most, "{name}: {size}");
    }
}

#[test]
fn the_patch_list_rebuilds_a_result_with_its_derived_fields() {
    let (sandbox, _) = assert_planted("png-pixels", "--seed seed --crash crash", "fourth-corner");
    let list = text_of(&reporter(&sandbox, false), ExportFormat::Patch);
    assert!(apply_patch_list(&sandbox.read("seed"), &list) == sandbox.read("out"));
    assert_contains(&list, "# member zlib stream at 0x3ca");
}

#[test]
fn without_structure_nothing_is_reverted_and_repair_is_named() {
    let (sandbox, program) = case("crc-records");
    for flag in ["--no-structure", "--strategy cert"] {
        let flags = format!("--seed seed --crash crash --max-runs 60 {flag}");
        let report = minimize(&sandbox, &flags, &program)
            .exited(3)
            .said(&[
                "Either the crash needs nearly all of it, or the file has a checksum",
                "--repair",
            ])
            .json();
        assert_eq!(report["changes"], report["start_changes"]);
    }
}

#[test]
fn a_repair_program_mends_each_candidate_and_only_the_command_line_names_it() {
    let (sandbox, program) = case("sealed-table");
    let flags = "--seed seed --crash crash --repair ./repair --max-runs 10";
    let id = minimize(&sandbox, flags, &program).exited(3).json()["session"].clone();
    let resumed = sandbox
        .run(["minimize", id.as_str().unwrap(), "-o", "out", "--json"])
        .exited(0);
    let mut offsets = survivors(&resumed.json(), &["offset"])
        .as_array()
        .unwrap()
        .clone();
    offsets.dedup();
    assert_eq!(offsets.len(), 3);
    Running::new(sandbox.program(&program).arg("out"))
        .wait()
        .exited(134);

    // The result can be had without the program, but no other candidate.
    let pair = unflip_session::pair::Pair::open(&sandbox.sessions()[0]).unwrap();
    let session = unflip_session::store::Session::read(&sandbox.sessions()[0]).unwrap();
    let mut result = Vec::new();
    pair.write_to(&session.state().progress.best, &mut result)
        .unwrap();
    assert!(result == sandbox.read("out"));
    let refusal = pair
        .write_to(&unflip_core::Mask::full(9), &mut result)
        .unwrap_err();
    assert_contains(&refusal.to_string(), "--repair");
}

#[test]
fn a_repair_program_that_fails_hangs_or_deletes_is_an_error() {
    let (sandbox, program) = case("sealed-table");
    // The first call is for the crash file itself, before the search.
    let later = |body: &str| format!("cmp -s \"$1\" crash && exit; {body}");
    for (body, problem) in [
        (later("echo no header >&2; exit 3"), "no header"),
        (later("rm \"$1\""), "deleted the file"),
        ("sleep 60".into(), "hung"),
        ("echo > \"$1\"".into(), "does not give the same crash"),
    ] {
        script(&sandbox, "mend", &body);
        let run = minimize(
            &sandbox,
            "--seed seed --crash crash --repair mend",
            &program,
        );
        let run = run.exited(1).said(&["the --repair program", problem]);
        assert!(!run.stderr.contains("TMPDIR"), "{}", run.stderr);
    }
    minimize(&sandbox, "--crash crash --repair ./absent", &program)
        .exited(1)
        .said(&["cannot be run"]);
}

#[test]
fn a_bomb_within_a_file_stays_packed_under_a_memory_cap() {
    let sandbox = Sandbox::new();
    // Each flushed block stands alone, so one can be repeated: 16 GiB from 17 MB.
    let bomb = "import sys, zlib
packer = zlib.compressobj(9)
first, block = (packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in 'ab')
for name, mark in ('seed', b'a'), ('crash', b'c'):
    open(name, 'wb').write(mark + first + block * 16384)";
    shell(&sandbox, &format!("python3 -c \"{bomb}\""));
    let line = format!(
        "ulimit -d 400000; exec {} minimize --seed seed --crash crash --json --fail-on-exit 1 -- cmp -n 1 -s seed @@",
        env!("CARGO_BIN_EXE_unflip")
    );
    let run = Running::new(sandbox.program("sh").args(["-c", &line]))
        .wait()
        .exited(0);
    assert_eq!(run.said(&["left as it is", "128 MiB"]).json()["bits"], 1);
}

#[test]
fn with_no_seed_the_answer_names_the_bytes_that_matter() {
    let sandbox = Sandbox::new();
    let mut crash = Noise(1).bytes(100_000);
    (crash[33_333], crash[99_990]) = (b'B', b'X');
    sandbox.write("crash", crash);
    let report = minimize(&sandbox, "--crash crash", &compile("two_offsets.c"))
        .exited(0)
        .json();
    assert_contains(
        report["answer"].as_str().unwrap(),
        "2 of 100,000 bytes cause SIGSEGV in main two_offsets.c:10, and 99,989 more only fill space",
    );
    assert_eq!(
        survivors(&report, &["result_offset", "new"]),
        json!([[33_333, "42"], [99_990, "58"]])
    );
    assert_eq!(
        (&report["changes"], &report["placeholders"]),
        (&json!(99_991), &json!(99_989))
    );
}

#[test]
fn a_declaration_goes_once_its_uses_are_blanked() {
    let (sandbox, program) = case("mini-c");
    minimize(&sandbox, "--crash crash", &program).exited(0);
    assert_eq!(sandbox.read("out").len(), 24);
}
