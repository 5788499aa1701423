//! The values of variables and the private parts of files stay with their owner.

use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use unflip_core::session::Event;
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
    let report = sandbox.run(with_reader(
        "minimize --seed seeds/one --crash in/one --json",
    ));
    let report = report.exited(0).json();
    for (source, folder) in [("bugs", "a"), (report["session"].as_str().unwrap(), "b")] {
        sandbox.run(["export", source, "-o", folder]).exited(0);
        let test = sandbox
            .list(folder)
            .into_iter()
            .find(|it| it.is_dir())
            .unwrap();
        assert_eq!(text(&sandbox.read(test.join("minimized"))), "BOOM");
    }
    let session = report["session"].as_str().unwrap();
    sandbox
        .run(["sessions", "export", session, "-o", "s.unflip"])
        .exited(0);
    let elsewhere = sandbox.run(["export", "s.unflip", "-o", "c"]);
    elsewhere
        .exited(0)
        .said(&["still holds the seed's contents"]);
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
