//! Running the planted programs in `tests/targets`, whose input is a word and perhaps a number.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Finished, Running, Sandbox, compile_with, tests_path, wait_for};

pub const ENGINES: [&str; 2] = ["--engine=auto", "--engine=gdb"];

/// Builds a planted program with a compiler and its flags, separated by blanks.
pub fn build(source: &str, compiler: &str) -> PathBuf {
    let command: Vec<&str> = compiler
        .split(' ')
        .chain(["-o", "{out}", "{src}"])
        .collect();
    compile_with(&tests_path("targets").join(source), &command)
}

pub fn faults() -> PathBuf {
    build("faults.c", "gcc -g -pthread -fno-stack-protector")
}

/// Writes an executable shell script.
pub fn script(sandbox: &Sandbox, name: &str, body: &str) -> PathBuf {
    let path = sandbox.write(name, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

/// Where a program is on `PATH`.
pub fn installed(name: &str) -> PathBuf {
    let folders = std::env::var_os("PATH").unwrap();
    let mut places = std::env::split_paths(&folders).map(|folder| folder.join(name));
    places.find(|path| path.exists()).unwrap()
}

/// What `unflip hash --json` said about each input.
pub struct Outcomes(BTreeMap<String, Value>);

impl Outcomes {
    pub fn parse(finished: Finished) -> Self {
        let finished = finished.exited(0);
        let lines = finished
            .stdout
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        Self(
            lines
                .map(|line| (line["file"].as_str().unwrap().to_owned(), line))
                .collect(),
        )
    }

    pub fn of(&self, input: &str) -> &Value {
        &self.0[input]
    }

    #[track_caller]
    pub fn hash(&self, input: &str) -> &str {
        self.of(input)["hash"]
            .as_str()
            .unwrap_or_else(|| panic!("no crash: {}", self.of(input)))
    }

    #[track_caller]
    pub fn kind(&self, input: &str) -> &str {
        self.of(input)["signature"]["kind"]
            .as_str()
            .unwrap_or_else(|| panic!("no crash: {}", self.of(input)))
    }

    pub fn frames(&self, input: &str) -> Vec<&str> {
        let frames = self.of(input)["signature"]["frames"]
            .as_array()
            .into_iter()
            .flatten();
        frames.map(|frame| frame.as_str().unwrap()).collect()
    }

    /// The signature's frames without their places.
    pub fn functions(&self, input: &str) -> Vec<&str> {
        let frames = self
            .frames(input)
            .into_iter()
            .map(|frame| frame.trim_end_matches(" (repeats)"));
        frames
            .map(|frame| {
                frame
                    .rsplit_once(' ')
                    .map_or(frame, |(function, _)| function)
            })
            .collect()
    }

    /// The frame that the crash is named after.
    pub fn culprit(&self, input: &str) -> &str {
        self.frames(input)[self.of(input)["signature"]["culprit"].as_u64().unwrap_or(0) as usize]
    }

    pub fn exit_status(&self, input: &str) -> Option<i64> {
        self.of(input)["code"].as_i64()
    }

    #[track_caller]
    pub fn assert_same(&self, inputs: &[&str]) {
        for input in inputs {
            assert_eq!(
                self.hash(input),
                self.hash(inputs[0]),
                "{:?}",
                inputs
                    .iter()
                    .map(|input| self.frames(input))
                    .collect::<Vec<_>>()
            );
        }
    }

    #[track_caller]
    pub fn assert_distinct(&self, inputs: &[&str]) {
        for (at, input) in inputs.iter().enumerate() {
            for other in &inputs[..at] {
                assert_ne!(
                    self.hash(input),
                    self.hash(other),
                    "{input} and {other}: {:?}",
                    self.frames(input)
                );
            }
        }
    }

    /// Asserts that every input ended the same way in both.
    #[track_caller]
    pub fn assert_agrees_with(&self, other: &Self) {
        for (input, outcome) in &self.0 {
            for field in ["outcome", "hash", "code", "signal"] {
                assert_eq!(
                    outcome[field],
                    other.of(input)[field],
                    "{input}: {:?} and {:?}",
                    self.frames(input),
                    other.frames(input)
                );
            }
        }
    }
}

/// The arguments that hash one file for each input, named after what it holds.
pub fn hash_arguments(
    sandbox: &Sandbox,
    program: &Path,
    flags: &[&str],
    inputs: &[&str],
) -> Vec<String> {
    inputs
        .iter()
        .for_each(|input| drop(sandbox.write(input, input)));
    let target = ["--", program.to_str().unwrap(), "@@"];
    [&["hash", "--json"], inputs, flags, &target]
        .concat()
        .into_iter()
        .map(Into::into)
        .collect()
}

pub fn hash(program: &Path, flags: &[&str], inputs: &[&str]) -> Outcomes {
    let sandbox = Sandbox::new();
    Outcomes::parse(sandbox.run(hash_arguments(&sandbox, program, flags, inputs)))
}

/// Hashes with both engines, and asserts that they agree.
#[track_caller]
pub fn hash_in_both(program: &Path, flags: &[&str], inputs: &[&str]) -> Outcomes {
    let [traced, under_gdb] =
        ENGINES.map(|engine| hash(program, &[flags, &[engine]].concat(), inputs));
    traced.assert_agrees_with(&under_gdb);
    traced
}

/// Starts `minimize` on two files' contents. The result goes to `out`.
pub fn minimize_command(
    sandbox: &Sandbox,
    seed: impl AsRef<[u8]>,
    crash: impl AsRef<[u8]>,
    rest: &[&str],
) -> std::process::Command {
    sandbox.write("seed.txt", seed);
    sandbox.write("crash.txt", crash);
    let files = [
        "minimize",
        "--json",
        "--rng-seed=1",
        "--seed=seed.txt",
        "--crash=crash.txt",
        "-o",
        "out",
    ];
    sandbox.command([&files, rest].concat())
}

pub fn minimize(
    sandbox: &Sandbox,
    seed: impl AsRef<[u8]>,
    crash: impl AsRef<[u8]>,
    rest: &[&str],
) -> Finished {
    Running::new(&mut minimize_command(sandbox, seed, crash, rest)).wait()
}

/// The living processes that were started from a sandbox, and so have its `TMPDIR`, with their names.
pub fn processes_of(sandbox: &Sandbox) -> Vec<(i32, String)> {
    let mark = format!("TMPDIR={}", sandbox.path("tmp").display());
    let process = |entry: std::io::Result<fs::DirEntry>| {
        let folder = entry.ok()?.path();
        let environment = fs::read(folder.join("environ")).ok()?;
        environment
            .split(|&byte| byte == 0)
            .find(|variable| *variable == mark.as_bytes())?;
        Some((
            folder.file_name()?.to_str()?.parse().ok()?,
            fs::read_to_string(folder.join("comm")).ok()?.trim().into(),
        ))
    };
    fs::read_dir("/proc").unwrap().filter_map(process).collect()
}

#[track_caller]
pub fn assert_no_process_is_left(sandbox: &Sandbox) {
    wait_for("the last process to die", || {
        processes_of(sandbox).is_empty().then_some(())
    });
}
