//! How a result is explained, and exported.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use unflip::demo::{self, Demo};
use unflip_core::Mask;
use unflip_core::session::{Anchor, Author, Event, Note};
use unflip_core::wire::{Answer, ExportFormat, Query, Subject, ToRunner};
use unflip_session::report::{Downloads, MAX_WINDOW, Reporter, summary};
use unflip_session::store::Session;

use crate::planted::{installed, processes_of, script};
use crate::support::{Case, Finished, Sandbox, Served, assert_contains, compile};

fn minimize_demo(sandbox: &Sandbox, flags: &[&str], path: Option<&Path>) -> Finished {
    let Demo { program, .. } = demo::unpack(&sandbox.path("demo")).unwrap();
    let mut command = sandbox.command([
        "minimize",
        "--seed",
        "demo/seed.wav",
        "--crash",
        "demo/crash.wav",
    ]);
    command
        .args(["-o", "out", "--rng-seed", "1"])
        .args(flags)
        .arg("--")
        .arg(program)
        .arg("@@");
    command.envs(path.map(|path| ("PATH", path)));
    crate::support::Running::new(&mut command).wait()
}

pub fn reporter(sandbox: &Sandbox, may_read_sources: bool) -> Reporter {
    Reporter::new(
        Arc::new(Session::open(&sandbox.sessions()[0]).unwrap()),
        may_read_sources,
    )
}

/// As a page gets it. Also gives the number of chunks.
fn download(reporter: &Reporter, format: ExportFormat, of: Subject) -> (Vec<u8>, usize) {
    let (mut bytes, mut cursor, mut chunks) = (Vec::new(), None, 0);
    let downloads = Downloads::default();
    loop {
        let query = Query::Export {
            format,
            of: of.clone(),
            next: cursor,
        };
        let Answer::Export {
            data, next, size, ..
        } = reporter.answer(&query, &downloads).unwrap()
        else {
            panic!("not an export");
        };
        bytes.extend(BASE64_STANDARD.decode(data).unwrap());
        (cursor, chunks) = (next, chunks + 1);
        if cursor.is_none() {
            assert_eq!(bytes.len() as u64, size);
            return (bytes, chunks);
        }
    }
}

pub fn text_of(reporter: &Reporter, format: ExportFormat) -> String {
    String::from_utf8(download(reporter, format, Subject::Best).0).unwrap()
}

pub fn apply_patch_list(seed: &[u8], list: &str) -> Vec<u8> {
    let (mut result, mut copied) = (Vec::new(), 0);
    let bytes = |hex: &str| -> Vec<u8> {
        (0..hex.len() / 2)
            .map(|at| u8::from_str_radix(&hex[2 * at..][..2], 16).unwrap())
            .collect()
    };
    for line in list.lines().filter(|line| !line.starts_with('#')) {
        let words: Vec<_> = line.split(' ').collect();
        let (offset, old) = (
            usize::from_str_radix(words[0], 16).unwrap(),
            bytes(words[1]),
        );
        assert_eq!(seed[offset..][..old.len()], old);
        result.extend(&seed[copied..offset]);
        result.extend(bytes(words[2]));
        copied = offset + old.len();
    }
    [&result, &seed[copied..]].concat()
}

fn fields(report: &Value) -> Vec<Value> {
    let survivors = report["survivors"].as_array().unwrap().iter();
    survivors
        .map(|it| {
            json!([
                it["field"]["name"],
                it["field"]["before"],
                it["field"]["after"]
            ])
        })
        .collect()
}

#[test]
fn the_summary_names_each_field_with_its_values_and_what_reverting_does() {
    let summary = minimize_demo(&Sandbox::new(), &[], None).exited(0).stdout;
    let expected = "\
4 of 1,404 bits, in audio_format, num_channels and bits_per_sample, cause SIGSEGV in print_peak wavpeak.c:46; \
no single one can be reverted.

.chunks[0].audio_format: 1 (pcm_s16le) -> 3
  0x0014  bit 1  01 -> 03   reverted: exit status 1
.chunks[0].num_channels: 2 -> 10
  0x0016  bit 3  02 -> 0a   reverted: exit status 0
.chunks[0].bits_per_sample: 16 -> 32
  0x0022  bit 4  10 -> 20   reverted: exit status 1
  0x0022  bit 5  10 -> 20   reverted: SIGFPE in read_format wavpeak.c:93
";
    assert_contains(&summary, expected);
}

#[test]
fn an_unfinished_search_claims_nothing_of_its_survivors() {
    let report = minimize_demo(&Sandbox::new(), &["--json", "--max-runs", "8"], None)
        .exited(3)
        .json();
    assert!(
        report["answer"]
            .as_str()
            .unwrap()
            .ends_with("; the search ran out of runs, so fewer may do.")
    );
    assert_eq!(report["finished"], false);
}

/// Why the demo's result, which must be as ever, has no names with only GDB and `bin` to be found.
fn why_unnamed(sandbox: &Sandbox) -> String {
    fs::create_dir_all(sandbox.path("bin")).unwrap();
    symlink(installed("gdb"), sandbox.path("bin/gdb")).unwrap();
    let report = minimize_demo(sandbox, &["--json"], Some(&sandbox.path("bin")))
        .exited(0)
        .json();
    assert_eq!(
        (&report["bits"], &report["survivors"][0]["field"]),
        (&json!(4), &Value::Null)
    );
    report["names_missing"].as_str().unwrap().to_owned()
}

#[test]
fn without_fq_the_result_is_the_same_and_says_why_names_are_missing() {
    assert_contains(&why_unnamed(&Sandbox::new()), "fq is not installed");
}

#[test]
fn an_fq_that_never_answers_is_ended() {
    let sandbox = Sandbox::new();
    script(&sandbox, "bin/fq", "exec /bin/sleep 1000");
    assert_contains(&why_unnamed(&sandbox), "within 10 seconds");
    assert_eq!(processes_of(&sandbox), []);
}

/// The failure is that `script` succeeds on the candidate.
fn minimize_by_script(
    sandbox: &Sandbox,
    seed: &[u8],
    crash: &[u8],
    flags: &[&str],
    script: &str,
) -> Finished {
    sandbox.write("seed", seed);
    sandbox.write("crash", crash);
    let head = [
        "minimize",
        "--seed",
        "seed",
        "--crash",
        "crash",
        "-o",
        "out",
        "--json",
        "--fail-on-exit",
        "0",
    ];
    sandbox.run([&head, flags, &["--", "sh", "-c", script, "sh", "@@"]].concat())
}

#[test]
fn a_field_far_into_a_file_of_many_fields_is_named_too() {
    let sandbox = Sandbox::new();
    let mut seed = b"RIFF\x84\x3e\0\0WAVE".to_vec();
    (0..1000).for_each(|_| seed.extend(b"junk\x08\0\0\0--------"));
    let (mut crash, length) = (seed.clone(), 12 + 900 * 16 + 4);
    crash[length + 1] = 1;
    crash[100] ^= 1;
    let script = format!("test $(od -An -tu1 -j{} -N1 \"$1\") = 1", length + 1);
    let report = minimize_by_script(&sandbox, &seed, &crash, &[], &script)
        .exited(0)
        .json();
    assert_eq!(fields(&report), [json!([".chunks[900].size", "8", "264"])]);
}

#[test]
fn a_member_of_an_archive_has_its_own_fields() {
    let sandbox = Sandbox::new();
    let demo = demo::unpack(&sandbox.path("demo")).unwrap();
    let packed = |path| {
        sandbox
            .program("gzip")
            .arg("-nc")
            .arg(path)
            .output()
            .unwrap()
            .stdout
    };
    let script = "test $(gzip -dc <\"$1\" | od -An -tu1 -j22 -N1) = 10";
    let report = minimize_by_script(
        &sandbox,
        &packed(&demo.seed),
        &packed(&demo.crash),
        &[],
        script,
    );
    assert_eq!(
        fields(&report.exited(0).json()),
        [json!([".chunks[0].num_channels", "2", "10"])]
    );
}

#[test]
fn a_text_file_gets_lines_and_a_patch_list_that_rebuilds_the_result() {
    let (sandbox, case) = (Sandbox::new(), Case::named("length-text"));
    let report = sandbox
        .run(case.arguments("minimize", &["-o", "out", "--json"]))
        .exited(0)
        .json();
    let expected =
        json!({ "line": 10, "column": 10, "before": "indent = 4", "after": "indent = -4" });
    assert_eq!(report["survivors"][0]["text"], expected);
    let list = text_of(&reporter(&sandbox, false), ExportFormat::Patch);
    assert_eq!(
        apply_patch_list(&fs::read(&case.seed).unwrap(), &list),
        sandbox.read("out")
    );
}

#[test]
fn without_a_seed_bytes_are_kept_and_counted_once() {
    let sandbox = Sandbox::new();
    sandbox.write("crash", [0x80; 32]);
    let program = compile("three_bugs.c");
    let run = sandbox.run([
        "minimize",
        "--crash",
        "crash",
        "-o",
        "out",
        "--",
        program.to_str().unwrap(),
    ]);
    let summary = run.exited(0).stdout;
    assert!(
        summary.starts_with("1 of 32 bytes causes SIGSEGV"),
        "{summary}"
    );
    assert_contains(&summary, "31 more only fill space");
    assert_contains(&summary, "0x0000  .. .. .. .. 80 ..");
    let list = text_of(&reporter(&sandbox, false), ExportFormat::Patch);
    assert_eq!(apply_patch_list(&[], &list), sandbox.read("out"));
}

#[test]
fn a_hundred_thousand_changes_give_a_capped_list_and_whole_exports() {
    let sandbox = Sandbox::new();
    let seed = vec![0x80; 1 << 20];
    let crash = [vec![0x7f; 12_500], vec![0x80; (1 << 20) - 12_500]].concat();
    let finished = minimize_by_script(
        &sandbox,
        &seed,
        &crash,
        &["--max-runs", "12"],
        "cmp -s \"$1\" crash",
    );
    let report = finished.exited(3).json();
    let listed = report["survivors"].as_array().unwrap().len() as u64;
    assert_eq!((listed, report["unlisted"].as_u64()), (1000, Some(99_000)));

    let reporter = reporter(&sandbox, false);
    assert_contains(
        &summary(&reporter.report()),
        "and more, 100,000 bits in all",
    );
    assert!(download(&reporter, ExportFormat::File, Subject::Best) == (crash.clone(), 2));
    assert!(apply_patch_list(&seed, &text_of(&reporter, ExportFormat::Patch)) == crash);
}

#[test]
fn a_session_that_failed_exports_no_minimized_file() {
    let sandbox = Sandbox::new();
    sandbox.write("crash", "harmless");
    let served = Served::start(&sandbox, ["open", "--crash", "crash", "--", "true", "@@"]);
    let mut owner = served.owner();
    owner.send(&ToRunner::ContinueOnRunner);
    owner.expect_event(|event| matches!(event, Event::Failed { .. }));
    served.process.interrupt().exited(1);
    let reporter = reporter(&sandbox, false);
    for format in [ExportFormat::File, ExportFormat::Patch] {
        let refusal = reporter.export(format, &Subject::Best, &mut Vec::new());
        assert_contains(&refusal.unwrap_err().to_string(), "no minimized file");
    }
    assert_contains(&text_of(&reporter, ExportFormat::Json), "does not crash");
}

#[test]
fn another_crash_can_be_exported_and_claims_nothing() {
    let sandbox = Sandbox::new();
    minimize_demo(&sandbox, &[], None).exited(0);
    let reporter = reporter(&sandbox, false);
    let hash = reporter.report().other_crashes[0].signature.hash.clone();
    let of = Subject::OtherCrash { hash: hash.clone() };
    sandbox.write(
        "other",
        download(&reporter, ExportFormat::File, of.clone()).0,
    );
    assert_contains(
        &sandbox
            .run(["hash", "other", "--", "demo/wavpeak", "@@"])
            .stdout,
        &hash,
    );
    let report: Value =
        serde_json::from_slice(&download(&reporter, ExportFormat::Json, of).0).unwrap();
    assert_eq!(
        (&report["signature"]["kind"], &report["finished"]),
        (&json!("SIGFPE"), &json!(false))
    );
}

#[test]
fn source_is_read_only_where_that_is_allowed_and_bad_queries_are_refused() {
    let sandbox = Sandbox::new();
    let hash = minimize_demo(&sandbox, &["--json"], None).json()["signature"]["hash"]
        .as_str()
        .unwrap()
        .to_owned();
    let source = |may_read| match reporter(&sandbox, may_read).answer(
        &Query::Source {
            hash: hash.clone(),
            index: 0,
        },
        &Downloads::default(),
    ) {
        Ok(Answer::Source {
            first_line, lines, ..
        }) => lines.get(46 - first_line as usize).cloned(),
        other => panic!("{other:?}"),
    };
    assert_contains(&source(true).unwrap(), "layout->speakers[channel]");
    assert_eq!(source(false), None);

    let reporter = reporter(&sandbox, true);
    let window = |count, mask| Query::Window {
        column: u32::MAX,
        count,
        mask,
    };
    let export = |of, next| Query::Export {
        format: ExportFormat::File,
        of,
        next,
    };
    assert!(
        reporter
            .answer(&window(MAX_WINDOW, None), &Downloads::default())
            .is_ok()
    );
    for query in [
        window(MAX_WINDOW + 1, None),
        window(1, Some(Mask::full(1405))),
        Query::Source { hash, index: 999 },
        export(Subject::Cause { index: 7 }, None),
        export(Subject::Best, Some("1:0".into())),
    ] {
        assert!(
            reporter.answer(&query, &Downloads::default()).is_err(),
            "{query:?}"
        );
    }
}

#[test]
fn markup_and_control_characters_stay_text() {
    let sandbox = Sandbox::new();
    minimize_demo(&sandbox, &[], None).exited(0);
    let reporter = reporter(&sandbox, false);
    let author = Author {
        id: "owner".into(),
        name: "`<img src=x>\n# me".into(),
    };
    let text = "```\n<script>\x1b[2J".to_owned();
    let note = Note {
        id: 1,
        author,
        anchor: Anchor::Session,
        places: None,
        text,
        time: "now".into(),
        origin: None,
    };
    reporter.session().record([Event::Noted { note }]).unwrap();
    let expected =
        "From `` `<img src=x>\\n# me ``, `now`:\n\n````text\n```\n<script>\\x1b[2J\n````\n";
    assert_contains(&text_of(&reporter, ExportFormat::Markdown), expected);

    let mut report = reporter.report();
    report.crash.as_mut().unwrap().signature.frames[0] = "\x1b]0;title\x07\nforged".into();
    assert_contains(&summary(&report), "  \\x1b]0;title\\x07\\nforged\n");
}
