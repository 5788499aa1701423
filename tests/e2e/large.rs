//! Large inputs of which little is read, and large programs.

use std::fs;

use crate::planted::build;
use crate::support::samples::Noise;
use crate::support::{Running, Sandbox, assert_contains};

#[test]
fn what_the_target_never_reads_goes_before_the_search_begins() {
    let program = build("skipping.c", "gcc -g");
    let mut crash = Noise(1).bytes(100_000);
    (crash[1], crash[30_002]) = (b'M', b'M');
    for (extra, first_size) in [(&[][..], 30_008), (&["large"], 100_000)] {
        let sandbox = Sandbox::new();
        sandbox.write("crash", &crash);
        let start = [
            "minimize",
            "--crash=crash",
            "-o=out",
            "--no-structure",
            "--max-time=0.000001",
        ];
        let command = [&start[..], &["--", program.to_str().unwrap(), "@@"], extra].concat();
        sandbox.run(command).exited(3);
        let journal = sandbox.read(sandbox.sessions()[0].join("journal.jsonl"));
        let events =
            serde_json::Deserializer::from_slice(&journal).into_iter::<serde_json::Value>();
        let mut before = events
            .map(Result::unwrap)
            .take_while(|it| it["type"] != "started");
        let first = before.find(|it| it["type"] == "accepted").unwrap();
        // A mask has one change for each byte, and one more for each that is not blank.
        let kept = first["mask"].as_array().unwrap().iter().skip(1).step_by(2);
        let kept: u64 = kept.map(|it| it.as_u64().unwrap()).sum();
        assert!((first_size..=first_size + 16).contains(&kept), "{first}");
    }
}

#[test]
fn a_large_program_is_announced_and_indexed_and_has_the_backtrace_of_a_small_one() {
    let (sandbox, small) = (
        Sandbox::new(),
        build(
            "exceptions.cpp",
            "g++ -g -pthread -static-libstdc++ -Wl,--build-id",
        ),
    );
    sandbox.write("padding", vec![0; 17 << 20]);
    fs::create_dir(sandbox.path("large")).unwrap();
    let large = sandbox.path("large").join(small.file_name().unwrap());
    let mut objcopy = sandbox.program("objcopy");
    objcopy
        .arg("--add-section=.padding=padding")
        .arg(&small)
        .arg(&large);
    Running::new(&mut objcopy).wait().exited(0);

    sandbox.write("input", "grow 0");
    let crashes = [&small, &large, &large].map(|program| {
        let command = [
            "hash",
            "--json",
            "input",
            "--",
            program.to_str().unwrap(),
            "@@",
        ];
        let finished = sandbox.run(command).exited(0);
        assert_eq!(
            finished.stderr.contains("reading the program's symbols"),
            *program == large
        );
        finished.json()["backtrace"].to_string()
    });
    assert_contains(&crashes[0], "std::terminate()");
    assert!(crashes.iter().all(|it| *it == crashes[0]), "{crashes:#?}");
    assert_eq!(sandbox.list("cache/unflip/gdb-index").len(), 1);
}
