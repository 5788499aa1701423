//! Go's panics and fatal errors, also as `go test` prints them.

use super::exception::{Exception, frame};
use crate::signature::Frame;
use crate::signature::printed_stack::source_place;

/// The first element of the path of each package that comes with Go.
const STANDARD_PACKAGES: &str = "archive bufio bytes cmp compress container context crypto database debug \
    embed encoding errors expvar flag fmt go hash html image index internal io iter log maps math mime net \
    os panic path plugin reflect regexp runtime slices sort strconv strings sync syscall testing text time \
    unicode unique vendor weak";

pub(super) fn parse(output: &str, status: i32) -> Option<Vec<Exception>> {
    let is_test = output.contains("--- FAIL: ");
    // `go run` and `go test` print the program's status, and then exit with 1 themselves.
    let is_relayed = status == 1 && (is_test || output.contains("\nexit status 2"));
    if !(status == 2 || status > 128 || is_relayed) || !output.contains("goroutine ") {
        return None;
    }
    let lines: Vec<_> = output.lines().collect();
    // A panic during another is listed under it, after a tab.
    let is_headline =
        |line: &&str| !line.starts_with('\t') && !is_header(line) && kind(line).is_some();
    let start = lines.iter().rposition(is_headline)?;
    let kind = kind(lines[start])?;
    let mut goroutines = lines[start..].split(is_header).skip(1).map(frames);
    // A fault in C code shows the runtime's own stack first.
    let is_own = |it: &Frame| it.module.is_none();
    let first = goroutines.next()?;
    let mut frames = std::iter::once(first.clone())
        .chain(goroutines)
        .find(|it| it.iter().any(is_own))
        .unwrap_or(first);
    let is_named = |frame: &Frame, name| frame.function.as_deref() == Some(name);
    if !is_test && frames.iter().any(|it| is_named(it, "runtime/debug.Stack")) {
        return None;
    }
    // Above the first panic lie the deferred calls that recovered and panicked again.
    let panicked = frames.iter().rposition(|it| is_named(it, "panic"));
    let stack_exhausted = kind.ends_with("stack overflow");
    let mut chain = vec![Exception {
        kind,
        frames: frames.split_off(panicked.unwrap_or(0)),
        column: None,
        stack_exhausted,
    }];
    if frames.iter().any(is_own) {
        chain.insert(
            0,
            Exception {
                frames,
                ..chain[0].clone()
            },
        );
    }
    // Go cannot unwind C, so only the faulting address tells two faults under one call apart.
    let is_in_c = lines[start].contains("unexpected signal") || lines[start].starts_with("SIG");
    let pc = lines[start..]
        .iter()
        .take(3)
        .filter(|_| is_in_c)
        .find_map(|line| {
            let (_, rest) = line.split_once("PC=0x").or(line.split_once(" pc=0x"))?;
            rest.split([' ', ']']).next()
        });
    if let Some(pc) = pc.and_then(|digits| u64::from_str_radix(digits, 16).ok()) {
        chain[0].kind += &format!(" at page offset {:#x}", pc & 0xfff);
    }
    Some(chain)
}

/// Such as `goroutine 1 [running]:`. Each release of Go adds something before the colon.
fn is_header(line: &&str) -> bool {
    let rest = line.trim_start().strip_prefix("goroutine ");
    rest.is_some_and(|it| {
        it.starts_with(char::is_numeric) && it.contains(" [") && it.ends_with(':')
    })
}

/// What went wrong, without the values that took part.
fn kind(line: &str) -> Option<String> {
    if let Some((signal, _)) = line
        .split_once(": ")
        .filter(|(name, _)| ["SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGABRT"].contains(name))
    {
        return Some(signal.into());
    }
    let without_values = |text: &str| {
        let end = text.find(|c: char| c.is_ascii_digit() || "[(:".contains(c));
        text[..end.unwrap_or(text.len())]
            .trim_end_matches([' ', '-'])
            .to_owned()
    };
    if let Some((_, error)) = line.split_once("fatal error: ") {
        return Some(format!(
            "fatal error: {}",
            without_values(error.trim_start_matches("runtime: "))
        ));
    }
    let (_, value) = line.split_once("panic: ")?;
    Some(match value.strip_prefix("runtime error: ") {
        Some(error) => format!("panic: {}", without_values(error)),
        None => "panic".into(),
    })
}

/// Each frame is a call on one line, and its place on a later one that is indented further.
fn frames(lines: &[&str]) -> Vec<Frame> {
    let (mut frames, mut call) = (Vec::new(), None);
    for line in lines
        .iter()
        .take_while(|line| !line.trim_start().starts_with("created by "))
    {
        let text = line.trim();
        let place = text
            .split(" +0x")
            .next()
            .and_then(|it| source_place(it.split(" fp=0x").next()?));
        if let Some((file, number, _)) = place.filter(|_| line.contains('\t')) {
            frames.extend(call.take().map(|function: &str| {
                let package = function.split(['/', '.']).next().unwrap_or_default();
                let is_library = STANDARD_PACKAGES.split(' ').any(|it| it == package)
                    && !function.starts_with("go.")
                    || file == "<autogenerated>"
                    || file.ends_with("_testmain.go")
                    || file.ends_with("_cgo_gotypes.go");
                frame(function, Some(file), Some(number), is_library)
            }));
        } else if let Some((function, _)) =
            text.strip_suffix(')').and_then(|it| it.rsplit_once('('))
            && !function.contains(' ')
        {
            call = Some(function);
        }
    }
    frames
}
