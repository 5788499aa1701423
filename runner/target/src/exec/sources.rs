//! The files of a program in a managed language, which no address space shows.

use std::path::{Path, PathBuf};

use unflip_core::signature::Frame;

use super::program::Program;

/// Files that an interpreter or a virtual machine runs.
const CODE: [&str; 7] = ["py", "js", "mjs", "cjs", "ts", "jar", "class"];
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
fn paths(program: &Program) -> impl Iterator<Item = PathBuf> {
    let arguments = program.options.command[1..]
        .iter()
        .flat_map(std::env::split_paths);
    arguments.map(|path| program.cwd.join(path))
}

fn is_code(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| CODE.iter().any(|code| it == *code))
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
