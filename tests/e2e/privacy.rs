//! The values of variables and the private parts of files stay with their owner.

use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use unflip_core::session::Event;
use unflip_core::wire::{ExportFormat, Query, Subject, ToPage, ToRunner};
use unflip_format::Codec;
use zip::write::SimpleFileOptions;

use crate::support::{Sandbox, Served, assert_contains, compile_with, tests_path};

pub fn reader() -> PathBuf {
    let command = ["gcc", "-g", "-o", "{out}", "{src}", "-lz"];
    compile_with(&tests_path("targets/private.c"), &command)
}

/// The words of `line`, and then the reader as the target.
pub fn with_reader(line: &str) -> Vec<String> {
    let target = ["--".into(), reader().to_str().unwrap().into(), "@@".into()];
    line.split_whitespace()
        .map(String::from)
        .chain(target)
        .collect()
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// The contents of every file below `folder`, but for those of sessions.
fn contents(folder: &Path) -> String {
    let paths = folder.read_dir().unwrap().map(|it| it.unwrap().path());
    let read = |path: PathBuf| match path.is_dir() {
        true => contents(&path),
        false => text(&std::fs::read(path).unwrap()),
    };
    paths
        .filter(|it| !it.ends_with("sessions"))
        .map(read)
        .collect()
}

fn member(archive: &[u8], name: &str) -> String {
    let (mut archive, mut bytes) = (
        zip::ZipArchive::new(Cursor::new(archive)).unwrap(),
        Vec::new(),
    );
    archive
        .by_name(name)
        .unwrap()
        .read_to_end(&mut bytes)
        .unwrap();
    text(&bytes)
}

fn triage(sandbox: &Sandbox, flags: &str) -> Value {
    sandbox.write("seeds/one", "PRIVATE comment BOOL");
    sandbox.write("in/one", "PRIVATE comment BOOM");
    let line = format!("triage in --seeds seeds -o bugs --json {flags}");
    sandbox.run(with_reader(&line)).exited(0).json()
}

#[test]
fn the_value_of_a_variable_reaches_no_export_no_report_and_no_guest() {
    const VALUE: &str = "made'up_token";
    let sandbox = Sandbox::new();
    triage(&sandbox, &format!("--env TOKEN={VALUE}"));
    let session = sandbox.list("bugs/sessions").remove(0);
    let export = |flag: Option<&str>| {
        let words = [
            "sessions",
            "export",
            session.to_str().unwrap(),
            "-o",
            "s.unflip",
        ];
        sandbox.run(words.into_iter().chain(flag)).exited(0);
        member(&sandbox.read("s.unflip"), "journal.jsonl")
    };
    // What the owner asks for is what an earlier release exported unasked.
    assert_contains(&export(Some("--with-env-values")), "up_token");
    sandbox
        .run(["export", "s.unflip", "-o", "from-file"])
        .exited(0);
    sandbox.run(["export", "bugs", "-o", "tests"]).exited(0);

    let served = Served::start(&sandbox, ["open", "bugs"]);
    let (_, token) = served.owner().make_link_for(true);
    let mut guest = served.visitor(&token, "guest");
    guest.join_bucket("main");
    let confirmed = guest.expect_event(|it| matches!(it, Event::Confirmed(_)));
    let folders = ["tests", "from-file", "bugs"].map(|it| contents(&sandbox.path(it)));
    for shared in folders
        .into_iter()
        .chain([export(None), json!(confirmed).to_string()])
    {
        assert!(!shared.contains("up_token"), "{shared}");
        assert_contains(&shared, "${TOKEN?}");
    }
    assert_contains(
        json!(confirmed)["crash"]["output"].as_str().unwrap(),
        "key ${TOKEN} reads",
    );
}

#[test]
fn a_test_carries_a_shrunk_and_blanked_file_in_place_of_the_seed() {
    let sandbox = Sandbox::new();
    triage(&sandbox, "");
    assert_eq!(
        triage(&Sandbox::new(), "--toward fill")["buckets"][0]["seed"],
        Value::Null
    );
    let minimize = || {
        std::fs::copy(reader(), sandbox.path("reader")).unwrap();
        let line = "minimize --seed seeds/one --crash in/one --json -- ./reader @@";
        let report = sandbox.run(line.split(' ')).exited(0).json();
        // A fix takes the place of the build that crashed.
        sandbox.write("reader", "#!/bin/sh");
        report["session"].as_str().unwrap().to_owned()
    };
    let export = |source: &str, folder: &str| {
        let export = sandbox.run(["export", source, "-o", folder]).exited(0);
        let test = sandbox.list(folder).into_iter().find(|it| it.is_dir());
        (export, test.unwrap())
    };
    let session = minimize();
    for (source, folder) in [("bugs", "a"), (&session, "b"), ("s.unflip", "c")] {
        let (_, test) = export(source, folder);
        assert_eq!(text(&sandbox.read(test.join("minimized"))), "BOOM");
        assert_contains(&text(&sandbox.read(test.join("report.md"))), "reads BOOM\n");
        assert!(!contents(&test).contains("PRIVATE") && !test.join(".gitignore").exists());
        sandbox
            .run(["sessions", "export", &session, "-o", "s.unflip"])
            .exited(0);
    }

    // The owner's page asks for the blanked file too.
    let served = Served::start(&sandbox, ["open", &minimize()]);
    let mut owner = served.owner();
    let (format, of) = (ExportFormat::Markdown, Subject::Best);
    let query = Query::Export {
        format,
        of,
        next: None,
    };
    owner.send(&ToRunner::Ask { id: 1, query });
    let answer = json!(owner.expect(|it| matches!(it, ToPage::Answer { id: 1, .. })));
    let ticket = BASE64_STANDARD.decode(answer["answer"]["data"].as_str().unwrap());
    assert_contains(&text(&ticket.unwrap()), "```text\nBOOM\n```");

    // With no build left, the file stays out of the ticket and out of Git.
    let session = minimize();
    std::fs::remove_dir_all(sandbox.path("state/unflip/builds")).unwrap();
    let (said, test) = export(&session, "d");
    said.said(&["1 file could not be blanked"]);
    assert_contains(
        &text(&sandbox.read(test.join(".gitignore"))),
        "\n/minimized\n",
    );
    let ticket = sandbox
        .run(["ticket", &session])
        .exited(0)
        .said(&["the ticket has no file"])
        .stdout;
    assert_contains(&ticket, "It is left out");
    assert!(
        !ticket.contains("base64") && !ticket.contains("PRIVATE"),
        "{ticket}"
    );
    let bucket = sandbox.list("bugs/buckets").remove(0);
    assert_eq!(text(&sandbox.read(bucket.join("blanked"))), "BOOM");
}

#[test]
fn a_file_whose_blanking_was_cut_short_is_not_handed_over() {
    for flags in ["--max-runs 4", "--max-runs 4 --toward fill"] {
        let sandbox = Sandbox::new();
        triage(&sandbox, flags);
        let export = sandbox.run(["export", "bugs", "-o", "tests"]).exited(0);
        export.said(&["1 file could not be blanked"]);
        let test = sandbox.list("tests").into_iter().find(|it| it.is_dir());
        let read = |name| text(&sandbox.read(test.as_ref().unwrap().join(name)));
        assert_contains(&read("minimized"), "PRIVATE");
        assert_contains(&read(".gitignore"), "\n/minimized\n");
        assert!(!read("report.md").contains("PRIVATE"), "{flags}");
    }
}

#[test]
fn a_triage_says_that_a_blanking_was_cut_short_and_the_next_one_ends_it() {
    let sandbox = Sandbox::new();
    let padding = "PRIVATE comment ".repeat(40);
    sandbox.write("seeds/one", format!("{padding}BOOL{padding}"));
    sandbox.write("in/one", format!("{padding}BOOM{padding}"));
    let triage = |flags: &str| {
        sandbox
            .run(with_reader(&format!(
                "triage in --seeds seeds -o bugs {flags}"
            )))
            .exited(0)
    };
    triage("--max-runs 20").said(&["has not been blanked to the end"]);
    assert!(!triage("").stderr.contains("has not been blanked"));
    let bucket = sandbox.list("bugs/buckets").remove(0);
    assert_eq!(text(&sandbox.read(bucket.join("blanked"))), "BOOM");
}

#[test]
fn fill_blanks_what_a_stream_holds_and_its_report_has_none_of_that() {
    let sandbox = Sandbox::new();
    let packed = Codec::Zlib.pack(b"name: PRIVATE salary 123456 BANG tail");
    sandbox.write(
        "crash",
        [b"DOC1\0\0\0", &[packed.len() as u8][..], &packed, b"END."].concat(),
    );
    let line = "minimize --crash crash --toward fill=x -o out --report report.html";
    sandbox.run(with_reader(line)).exited(0);
    let (result, mut unpacked) = (sandbox.read("out"), String::new());
    flate2::read::ZlibDecoder::new(&result[8..])
        .read_to_string(&mut unpacked)
        .unwrap();
    assert_eq!(unpacked, "xxxxxxxxxxxxxxxxxxxxxxxxxxxxBANGxxxxx");

    let html = text(&sandbox.read("report.html"));
    let bundle = html.split(r#"id="bundle">"#).nth(1).unwrap();
    let bundle = bundle.split("</script>").next().unwrap();
    assert!(!bundle.contains("PRIVATE"));
    let bundle: Value = serde_json::from_str(bundle).unwrap();
    let cells = bundle["windows"][0]["cells"].as_array().unwrap().iter();
    let original = Vec::from_iter(cells.filter_map(|it| Some(it["crash"].as_u64()? as u8)));
    assert!(text(&original).ends_with(&unpacked), "{original:?}");
}

#[test]
fn fill_blanks_the_names_and_comments_of_an_archive_that_the_crash_does_not_need() {
    let (sandbox, mut zip) = (Sandbox::new(), zip::ZipWriter::new(Cursor::new(Vec::new())));
    for (name, contents) in [("customers/PRIVATE.txt", "other"), ("BOOM", "PRIVATE")] {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(contents.as_bytes()).unwrap();
    }
    zip.set_comment("PRIVATE comment").unwrap();
    sandbox.write("crash.zip", zip.finish().unwrap().into_inner());
    let gzip = flate2::GzBuilder::new().filename("PRIVATE").comment("BOOM");
    let mut gzip = gzip.write(Vec::new(), Default::default());
    gzip.write_all(b"\xff\x01").unwrap();
    sandbox.write("crash.gz", gzip.finish().unwrap());
    for name in ["crash.gz", "crash.zip"] {
        let line = format!("minimize --crash {name} --toward fill -o out");
        sandbox.run(with_reader(&line)).exited(0);
        assert!(!text(&sandbox.read("out")).contains("PRIVATE"), "{name}");
    }
    assert_eq!(member(&sandbox.read("out"), "BOOM"), "0000000");
}

#[test]
fn fill_blanks_the_name_of_a_stream_within_a_file() {
    let sandbox = Sandbox::new();
    let gzip = flate2::GzBuilder::new().filename("PRIVATE.txt");
    let mut gzip = gzip.write(b"DOC2\0\0\0\0".to_vec(), Default::default());
    gzip.write_all(b"PRIVATE text BANG tail").unwrap();
    sandbox.write("crash", gzip.finish().unwrap());
    let line = "minimize --crash crash --toward fill -o out --report report.html";
    sandbox.run(with_reader(line)).exited(0);
    for name in ["out", "report.html"] {
        assert!(!text(&sandbox.read(name)).contains("PRIVATE"), "{name}");
    }
}
