//! Zip archives and gzip streams, made and read by the ordinary tools.

use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::PathBuf;
use std::{fs, sync::Arc};

use serde_json::json;
use unflip_core::changes::Override;
use unflip_core::wire::{ExportFormat, Subject};
use unflip_core::{Ending, Mask};
use unflip_session::pair::{Pair, PairOptions};
use unflip_session::report::Reporter;
use unflip_session::store::Session;

use crate::inputs::{minimize, settings_files, survivors};
use crate::support::samples::Noise;
use crate::support::{Running, Sandbox, assert_contains, compile, tests_path};
use crate::upgrade::with_copy;

const ZIPS: &str = "
    for side in seed crash; do
        mkdir $side.d && cd $side.d && printf text/plain > mimetype && cp ../$side app.conf
        echo unused $side > readme && echo extra > only-$side
        zip -q -0 ../$side.zip mimetype && zip -q ../$side.zip readme only-$side app.conf && cd ..
    done";

pub fn shell(sandbox: &Sandbox, script: &str) -> String {
    let mut command = sandbox.program("sh");
    Running::new(command.args(["-ec", script]))
        .wait()
        .exited(0)
        .stdout
}

/// The files of `length-text`, packed by `pack`, and a target that feeds it what `unpack` prints.
fn packed(pack: &str, unpack: &str) -> (Sandbox, PathBuf) {
    let (sandbox, case) = settings_files();
    shell(&sandbox, pack);
    let reader = case.program.display();
    let script = format!("#!/bin/sh\nexec '{reader}' <<END\n$({unpack})\nEND\n");
    let target = sandbox.write("target", script);
    fs::set_permissions(&target, fs::Permissions::from_mode(0o755)).unwrap();
    (sandbox, target)
}

#[test]
fn a_zip_is_minimized_inside_and_keeps_the_seeds_order_and_methods() {
    let (sandbox, target) = packed(ZIPS, r#"unzip -p "$1" app.conf"#);
    let run = minimize(&sandbox, "--seed seed.zip --crash crash.zip", &target).exited(0);
    let report = run.said(&["inside the zip archive"]).json();
    assert_eq!(report["changes"], 4);
    assert_eq!(
        survivors(&report, &["member", "offset", "new"])[0],
        json!(["app.conf", 558, "2d"])
    );
    let listing = |file| {
        shell(
            &sandbox,
            &format!("unzip -tqq {file}; unzip -Z {file} | awk '/^-/ {{ print $6, $7, $8, $9 }}'"),
        )
    };
    assert_eq!(listing("out"), listing("seed.zip"));
    assert_eq!(shell(&sandbox, "unzip -p out readme"), "unused seed\n");
}

fn create(sandbox: &Sandbox, folder: &str, seed: &str, crash: &str) -> Pair {
    let (folder, seed) = (sandbox.path(folder), sandbox.path(seed));
    fs::create_dir(&folder).unwrap();
    let probe = &mut |_: &[u8]| Ok(Ending::Crash { hash: "any".into() });
    Pair::create(
        &folder,
        Some(&seed),
        &sandbox.path(crash),
        &PairOptions::default(),
        probe,
    )
    .unwrap()
    .0
}

fn written(pair: &Pair, mask: &Mask) -> Vec<u8> {
    let mut bytes = Vec::new();
    pair.write_to(mask, &mut bytes).unwrap();
    bytes
}

#[test]
fn streamed_and_zip64_archives_repack_soundly() {
    let pack = "for side in seed crash; do zip -q - - < $side | cat > $side.zip; zip -q -fz $side.64.zip $side; done";
    let (sandbox, _) = packed(pack, "true");
    for kind in ["zip", "64.zip"] {
        let pair = create(
            &sandbox,
            kind,
            &format!("seed.{kind}"),
            &format!("crash.{kind}"),
        );
        assert!(pair.parts()[0].member.is_some());
        for (mask, side) in [
            (Mask::default(), "seed"),
            (Mask::full(pair.changes().len()), "crash"),
        ] {
            sandbox.write("out", written(&pair, &mask));
            shell(
                &sandbox,
                &format!("unzip -tqq out; python3 -m zipfile -t out; unzip -p out | cmp - {side}"),
            );
        }
    }
}

#[test]
fn a_patcher_writes_what_a_reopened_pair_would() {
    let (sandbox, _) = packed(ZIPS, "true");
    let noise = &mut Noise(2);
    // A small file is written whole.
    for side in ["seed", "crash"] {
        sandbox.write(
            format!("long-{side}"),
            [sandbox.read(side), vec![0; 20_000]].concat(),
        );
    }
    for (folder, seed, crash) in [
        ("plain", "seed", "crash"),
        ("long", "long-seed", "long-crash"),
        ("zip", "seed.zip", "crash.zip"),
    ] {
        let pair = Arc::new(create(&sandbox, folder, seed, crash));
        let reopened = Pair::open(&sandbox.path(folder)).unwrap();
        assert_eq!(written(&pair, &Mask::default()), sandbox.read(seed));
        let (mut patcher, file) = (
            pair.patcher(),
            fs::File::create(sandbox.path("scratch")).unwrap(),
        );
        for turn in 0..20 {
            let mask: Mask = (0..pair.changes().len())
                .filter(|_| noise.below(20) < turn)
                .collect();
            let at = |result_offset| {
                [Override {
                    result_offset,
                    value: 1,
                }]
            };
            patcher.write(&file, turn > 0, &mask, &at(3)).unwrap();
            assert_ne!(sandbox.read("scratch"), written(&reopened, &mask));
            patcher.write(&file, true, &mask, &[]).unwrap();
            assert_eq!(sandbox.read("scratch"), written(&reopened, &mask));
            assert!(
                pair.patcher()
                    .write(&file, true, &mask, &at(99_999))
                    .is_err()
            );
        }
    }
}

/// Texts of several blocks with edits all over, after an untouched one.
fn large_members() -> Sandbox {
    let (sandbox, noise) = (Sandbox::new(), &mut Noise(4));
    let letters = |bytes: Vec<u8>| bytes.iter().map(|byte| b'a' + byte % 16).collect();
    let seed: Vec<u8> = letters(noise.bytes(600_000));
    let mut crash = seed.clone();
    for edit in 0..12 {
        let at = noise.below(crash.len() - 9);
        crash.splice(at..at + edit % 3 * 4, b"#".repeat(edit % 4 + 1));
    }
    sandbox.write("seed", seed);
    sandbox.write("crash", crash);
    sandbox.write("idle", noise.bytes(100_000));
    let pack = "for side in seed crash; do
        cp $side text && zip -q $side.zip idle text
    done";
    shell(&sandbox, pack);
    sandbox
}

#[test]
fn a_patcher_leaves_alone_what_comes_before_a_change_in_an_archive() {
    let sandbox = large_members();
    let pair = Arc::new(create(&sandbox, "session", "seed.zip", "crash.zip"));
    let file = fs::File::create(sandbox.path("scratch")).unwrap();
    let (mut patcher, count) = (pair.patcher(), pair.changes().len());
    patcher
        .write(&file, false, &Mask::full(count), &[])
        .unwrap();

    // In the untouched member, and in the first block of the other.
    let (mask, marked) = (Mask::full(count - 1), [50_000, 110_000]);
    let mut expected = written(&pair, &mask);
    for at in marked {
        expected[at] ^= 0xff;
        file.write_all_at(&expected[at..=at], at as u64).unwrap();
    }
    patcher.write(&file, true, &mask, &[]).unwrap();
    assert!(sandbox.read("scratch") == expected);
}

#[test]
fn a_damaged_session_folder_is_refused_or_harmless() {
    let (sandbox, _) = packed(ZIPS, "true");
    create(&sandbox, "session", "seed.zip", "crash.zip");
    let (noise, mut refused) = (&mut Noise(3), 0);
    for name in Pair::FILES.iter().cycle().take(300) {
        let path = format!("session/{name}");
        let sound = sandbox.read(&path);
        let mut damaged = sound.clone();
        damaged[noise.below(sound.len())] ^= 1 << noise.below(8);
        sandbox.write(&path, damaged);
        match Pair::open(&sandbox.path("session")) {
            Err(error) => refused += usize::from(error.to_string().contains("is damaged")),
            Ok(pair) => {
                let all = Mask::full(pair.changes().len());
                assert!(
                    !written(&pair, &all).is_empty() && !pair.differences(&all, 999).is_empty()
                );
            }
        }
        sandbox.write(&path, sound);
    }
    assert!(refused > 150, "{refused}");
}

#[test]
fn a_note_in_an_export_names_its_bytes_as_the_survivors_do() {
    let (sandbox, target) = packed(ZIPS, r#"unzip -p "$1" app.conf"#);
    let report = minimize(&sandbox, "--seed seed.zip --crash crash.zip", &target).json();
    let start = report["survivors"][0]["column"].as_u64().unwrap() as u32;
    let session = Arc::new(Session::open(&sandbox.sessions()[0]).unwrap());
    let note = json!({"type": "noted", "note": {
        "id": 1, "author": {"id": "owner", "name": ""}, "time": "", "text": "here", "edited": false,
        "anchor": {"kind": "bytes", "start": start, "end": start + 1},
    }});
    session
        .record([serde_json::from_value(note).unwrap()])
        .unwrap();
    let mut markdown = Vec::new();
    Reporter::new(session, false)
        .export(ExportFormat::Markdown, &Subject::Best, &mut markdown)
        .unwrap();
    assert_contains(
        &String::from_utf8(markdown).unwrap(),
        "on bytes 0x22e of `app.conf` to",
    );
}

#[test]
fn no_unpack_compares_sound_archives_as_they_are() {
    let (sandbox, _) = packed(ZIPS, "true");
    let line = "minimize --seed seed.zip --crash crash.zip --no-unpack --json --fail-on-exit 1 -- cmp -s seed.zip @@";
    let report = sandbox.run(line.split(' ')).exited(0).json();
    assert_eq!(survivors(&report, &["member"]), json!([[null]]));
}

/// Each session was stopped early by release 0.2.0, which wrote the `.result` beside it. Release
/// 0.1.0 stored archives as the first three are.
#[test]
fn stored_sessions_of_archives_open_whole_and_go_on() {
    let program = compile("unpacks.c");
    let unzip = "unzip -tqq $1; unzip -Z1 $1; unzip -p $1";
    for (name, unpack, changes) in [
        ("zip-with-seed", unzip, 2),
        ("zip-alone", unzip, 2),
        ("gzip-with-seed", "cat $1", 2),
        ("tar-in-gzip", "cat $1", 0),
    ] {
        let sandbox = with_copy(&format!("archives-v2/{name}"), &program);
        let mut result = Vec::new();
        let session = Session::read(&sandbox.path("old")).unwrap();
        let best = session.state().progress.best;
        session.pair().write_to(&best, &mut result).unwrap();
        sandbox.write("result", result);
        let stored = tests_path(format!("fixtures/archives-v2/{name}.result"));
        let show = |file: &str| shell(&sandbox, &format!("set -- '{file}'; ({unpack}) | od -c"));
        assert_eq!(show("result"), show(stored.to_str().unwrap()), "{name}");

        let line = [
            "minimize",
            "old",
            "-o",
            "out",
            "--json",
            "--max-runs",
            "3000",
            "--",
        ];
        let mut command = sandbox.command(line);
        let run = Running::new(command.arg(&program).arg("@@"))
            .wait()
            .exited(0);
        match changes {
            0 => assert_eq!(shell(&sandbox, "tar xzOf out"), "!!"),
            _ => assert_eq!(run.json()["changes"], changes, "{name}"),
        }
    }
}
