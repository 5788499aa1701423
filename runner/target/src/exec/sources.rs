//! The files of a program in a managed language, which no address space shows.

use std::path::{Path, PathBuf};

use unflip_core::signature::Frame;

use super::lookup;
use super::program::Program;

/// Files that an interpreter or a virtual machine runs.
const CODE: [&str; 7] = ["py", "js", "mjs", "cjs", "ts", "jar", "class"];
/// How many files below one folder are looked at.
pub(super) const MOST_VISITED: usize = 50_000;
/// Where Java's sources usually are, seen from the working directory or a folder of classes.
const SOURCE_FOLDERS: [&str; 7] = [
    "",
    "src",
    "src/main/java",
    "..",
    "../src",
    "../../src/main/java",
    "../../../../src/main/java",
];

/// Each argument as a path, or as a list of them.
pub(super) fn paths(program: &Program) -> impl Iterator<Item = PathBuf> {
    let arguments = program.options.command[1..]
        .iter()
        .flat_map(std::env::split_paths);
    arguments.map(|path| program.cwd.join(path))
}

pub(super) fn is_code(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| CODE.iter().any(|code| it == *code))
}

/// Whether this is an interpreter, a virtual machine or a shell, or one of their libraries.
pub(super) fn is_interpreters(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name
        .trim_start_matches("lib")
        .split(|it: char| !it.is_alphabetic())
        .next();
    let names = [
        "python", "pypy", "node", "nodejs", "java", "jvm", "sh", "dash", "bash",
    ];
    stem.is_some_and(|it| names.contains(&it))
}

/// `root` and all below it, the shallowest first, without hidden files and without following links.
pub(super) fn walk(root: PathBuf) -> impl Iterator<Item = PathBuf> {
    let mut queue = std::collections::VecDeque::from([(root, true)]);
    std::iter::from_fn(move || {
        let (path, is_folder) = queue.pop_front()?;
        let entries = is_folder
            .then(|| path.read_dir().ok())
            .flatten()
            .into_iter()
            .flatten()
            .flatten();
        let shown = entries.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
        queue.extend(shown.map(|it| (it.path(), it.file_type().is_ok_and(|it| it.is_dir()))));
        Some(path)
    })
}

/// The code that a script may import or start: what it names, and what lies beside it, in the
/// working directory or on its search path.
pub(super) fn code_nearby(program: &Program) -> impl Iterator<Item = PathBuf> {
    let script = program.interpreter.as_ref().map(|_| program.path.clone());
    let text = script
        .as_ref()
        .and_then(|it| std::fs::read_to_string(it).ok())
        .unwrap_or_default();
    let words = text.split(|it: char| it.is_whitespace() || "\"'();|&=<>".contains(it));
    let named = words.filter_map(|it| lookup::program(it.into(), Some(&program.cwd), None).ok());
    let lists = ["PYTHONPATH", "NODE_PATH", "CLASSPATH"].map(|it| program.options.variable(it));
    let listed = lists.iter().flatten().flat_map(std::env::split_paths);
    let given = paths(program)
        .chain(script)
        .chain(listed.map(|it| program.cwd.join(it)));
    let folders = given.filter(|it| it.exists()).map(|it| {
        if it.is_dir() {
            it
        } else {
            it.with_file_name("")
        }
    });
    let roots = Vec::from_iter(folders.chain([program.cwd.clone()]));
    let all = roots.into_iter().flat_map(|it| walk(it).take(MOST_VISITED));
    // Only an interestingness script starts programs that no run shows as modules.
    let starts_any = program.options.script;
    let nearby = all.filter(move |it| is_code(it) || starts_any && lookup::is_executable(it));
    Vec::from_iter(named).into_iter().chain(nearby)
}

/// The code that the command names, and that the `frames` of a runtime's trace lie in.
pub(super) fn code_files(program: &Program, frames: &[Frame]) -> Vec<PathBuf> {
    let mut files: Vec<_> = paths(program).collect();
    for frame in frames.iter().filter(|it| it.module.is_none()) {
        files.extend(frame.file.as_ref().map(PathBuf::from));
        if let Some((class, _)) = frame.function.as_ref().and_then(|it| it.rsplit_once('.')) {
            files.extend(paths(program).map(|it| it.join(class.replace('.', "/") + ".class")));
        }
    }
    files.retain(|path| is_code(path));
    files.extend(program.guest.as_ref().map(|it| it.path.clone()));
    files
        .iter()
        .filter_map(|it| it.canonicalize().ok())
        .collect()
}

/// Gives the frames of a runtime's trace whole paths, so that their lines can be shown.
pub(super) fn locate(program: &Program, frames: &mut [Frame]) {
    let files = frames
        .iter_mut()
        .filter(|it| it.module.is_none())
        .filter_map(|it| it.file.as_mut());
    for file in files.filter(|it| !it.starts_with('/')) {
        let roots = [program.cwd.clone()]
            .into_iter()
            .chain(paths(program).filter(|it| it.is_dir()));
        let mut places = roots.flat_map(|root| SOURCE_FOLDERS.map(|it| root.join(it).join(&*file)));
        let found = places
            .find(|it| it.is_file())
            .and_then(|it| Some(it.parent()?.canonicalize().ok()?.join(it.file_name()?)));
        if let Some(path) = found {
            *file = path.to_string_lossy().into_owned();
        }
    }
}
