//! The acceptance cases in `tests/cases`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::{compile_with, tests_path};

pub struct Case {
    pub name: String,
    pub seed: PathBuf,
    pub crash: PathBuf,
    /// The smallest known result.
    pub best: PathBuf,
    pub program: PathBuf,
    /// All of `case.json`.
    pub facts: Value,
}

impl Case {
    /// Compiles the case's target if need be.
    pub fn named(name: &str) -> Self {
        Self::in_folder("cases", name)
    }

    /// A case of `tests/FOLDER`, which need not have a smallest known result.
    pub fn in_folder(folder: &str, name: &str) -> Self {
        let folder = tests_path(folder).join(name);
        let facts: Value =
            serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
        let file = |stem: &str| {
            let mut paths = fs::read_dir(&folder)
                .unwrap()
                .map(|entry| entry.unwrap().path());
            paths
                .find(|path| path.file_stem().unwrap() == stem)
                .unwrap_or_else(|| folder.join(stem))
        };
        Self {
            name: name.to_owned(),
            seed: file("seed"),
            crash: file("crash"),
            best: file("best"),
            program: compile_with(&file("target"), &words(&facts["compile"])),
            facts,
        }
    }

    pub fn names() -> Vec<String> {
        let entries = fs::read_dir(tests_path("cases"))
            .unwrap()
            .map(Result::unwrap);
        let folders = entries.filter(|entry| entry.path().join("case.json").exists());
        let mut names: Vec<_> = folders
            .map(|entry| entry.file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// `-- PROGRAM ARGS...`
    pub fn target(&self) -> Vec<String> {
        let head = ["--", self.program.to_str().unwrap()].map(String::from);
        head.into_iter().chain(words(&self.facts["args"])).collect()
    }

    /// `COMMAND --seed S --crash C FLAGS... -- PROGRAM ARGS...`
    pub fn arguments(&self, command: &str, flags: &[&str]) -> Vec<String> {
        let files = [
            command,
            "--seed",
            self.seed.to_str().unwrap(),
            "--crash",
            self.crash.to_str().unwrap(),
        ];
        files
            .iter()
            .chain(flags)
            .map(|word| word.to_string())
            .chain(self.target())
            .collect()
    }

    /// What the independent referee says of `result`: `same_crash`, `bits` and more.
    pub fn referee(&self, result: &Path) -> Value {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(&self.program, folder.path().join(&self.name)).unwrap();
        let mut check = Command::new(tests_path("cases/check"));
        serde_json::from_slice(
            &check
                .arg(folder.path())
                .arg(&self.name)
                .arg(result)
                .output()
                .unwrap()
                .stdout,
        )
        .unwrap()
    }
}

fn words(list: &Value) -> Vec<String> {
    serde_json::from_value(list.clone()).unwrap()
}
