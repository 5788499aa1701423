//! 100,000 runs in one process must leave its memory, descriptors, threads and children flat.
//!
//!     cargo bench -p unflip --bench soak

#[path = "../e2e/support/mod.rs"]
mod support;

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use support::{compile_with, memory_kib, tests_path};
use unflip_target::exec::{Cancel, End, Engine, Mode, TargetOptions, Worker};

const RUNS: usize = 100_000;
const SETTLING_RUNS: usize = 5_000;
const ALLOWED_GROWTH_KIB: u64 = 1024;
/// Inputs of the planted program, and whether each crashes it.
const INPUTS: [(&str, bool); 7] = [
    ("left", true),
    ("fine", false),
    ("width", true),
    ("thread", true),
    ("child", true),
    ("recovers", false),
    ("exits-in-handler", true),
];

fn main() {
    let program = compile_with(
        &tests_path("targets/faults.c"),
        &["gcc", "-g", "-pthread", "-o", "{out}", "{src}"],
    );
    println!("| Mode | Runs | Memory, KiB | Descriptors, threads, children |\n|---|--:|--:|---|");
    for (mode, snapshot) in [("tracer", false), ("--snapshot", true)] {
        let command = vec![program.clone().into(), "@@".into()];
        let engine = Engine::start(&TargetOptions {
            snapshot,
            ..TargetOptions::for_command(command)
        })
        .unwrap();
        let (mut worker, timer) = (
            Worker::new(&engine, "input".as_ref()).unwrap(),
            engine.timer(),
        );
        let mut inputs = INPUTS.iter().cycle();
        let mut total = 0;
        let [early, late] = [SETTLING_RUNS, RUNS].map(|runs| {
            for &(input, crashes) in inputs.by_ref().take(runs) {
                let mut write =
                    |file: &File, _| file.write_all_at(format!("{input:32}").as_bytes(), 0);
                let ending = worker
                    .run(&mut write, &timer, Mode::Search, &Cancel::default())
                    .unwrap()
                    .end;
                assert_eq!(
                    matches!(ending, End::Crash(_)),
                    crashes,
                    "{input}: {ending:?}"
                );
            }
            total += runs;
            let (memory, counts) = (memory_kib(std::process::id(), "VmRSS"), counts());
            println!("| {mode} | {total} | {memory} | {counts:?} |");
            (memory, counts)
        });
        assert_eq!(
            engine.forking.is_asked_for() && engine.forking.is_possible(),
            snapshot,
            "{:?}",
            engine.notices.take()
        );
        assert_eq!(late.1, early.1);
        assert!(late.0 <= early.0 + ALLOWED_GROWTH_KIB);
    }
}

fn counts() -> [usize; 3] {
    let list = |folder| {
        fs::read_dir(format!("/proc/self/{folder}"))
            .unwrap()
            .map(Result::unwrap)
    };
    let children =
        list("task").map(|thread| fs::read_to_string(thread.path().join("children")).unwrap());
    [
        list("fd").count(),
        list("task").count(),
        children.map(|ids| ids.split_whitespace().count()).sum(),
    ]
}
