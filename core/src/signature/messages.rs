//! The messages that C, C++ and Rust programs print as they abort or panic.

use super::Frame;
use super::printed_stack::source_place;

/// How many lines from the end a project's own check may say where it failed.
const LAST_LINES: usize = 3;

/// A place in the source that a message names. Unlike a frame's, it survives the merging of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MessagePlace<'a> {
    /// The file's name, without its folder.
    pub file: &'a str,
    pub line: u32,
    pub column: Option<u32>,
    pub function: Option<&'a str>,
}

impl<'a> MessagePlace<'a> {
    fn new(path: &'a str, line: u32) -> Self {
        let file = path.rsplit('/').next().unwrap_or(path);
        Self {
            file,
            line,
            column: None,
            function: None,
        }
    }

    /// The place of the Rust panic that ended the program, unless it is in the standard library.
    pub fn of_panic(output: &'a str) -> Option<Self> {
        let (path, line, column) = source_place(panic_path(output)?)?;
        let is_library =
            path.starts_with("library/") || path.contains("/library/") && path.contains("rust");
        (!is_library).then(|| Self {
            column,
            ..Self::new(path, line)
        })
    }

    /// The place of a failed `assert`, from glibc's or musl's message.
    pub fn of_assertion(output: &'a str) -> Option<Self> {
        last_lines(output).find_map(|text| {
            let (path, function, line) = match text.split_once(": Assertion `") {
                Some((start, _)) => {
                    let mut parts = start.rsplit(": ");
                    let (function, place) = (parts.next()?, parts.next()?);
                    let (path, line) = place.rsplit_once(':')?;
                    (path, function, line)
                }
                None => {
                    let (_, rest) = text.split_once("Assertion failed: ")?;
                    let mut parts = rest.strip_suffix(')')?.rsplitn(3, ": ");
                    let (line, function) = (parts.next()?, parts.next()?);
                    (parts.next()?.rsplit(" (").next()?, function, line)
                }
            };
            // C++ gives the whole declaration.
            let function = function.split('(').next()?.rsplit([' ', '*', '&']).next();
            Some(Self {
                function,
                ..Self::new(path, line.parse().ok()?)
            })
        })
    }

    /// The places that the last lines name in the source files of `frames`, the latest first. Any
    /// other file may be the input, whose lines change with it.
    pub fn in_files_of(frames: &'a [Frame], output: &'a str) -> Vec<Self> {
        let mut files: Vec<_> = frames.iter().filter_map(Frame::file_name).collect();
        files.sort_unstable();
        files.dedup();
        let place = |text: &'a str, (at, file): (usize, &'a str)| {
            let is_whole =
                !text[..at].ends_with(|c: char| c.is_alphanumeric() || "_-.".contains(c));
            let rest = &text[at + file.len()..];
            let rest = [":", "(", ", line ", " line "]
                .iter()
                .find_map(|it| rest.strip_prefix(it))?;
            let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
            Some(Self::new(file, digits.parse().ok().filter(|_| is_whole)?))
        };
        let mut places = Vec::new();
        for text in last_lines(output) {
            let mentions = files.iter().flat_map(|&file| text.match_indices(file));
            places.extend(mentions.filter_map(|mention| place(text, mention)));
        }
        places
    }

    pub fn is_at(&self, frame: &Frame) -> bool {
        frame.file_name() == Some(self.file) && frame.line == Some(self.line)
    }
}

fn last_lines(output: &str) -> impl Iterator<Item = &str> {
    output.trim_end().lines().rev().take(LAST_LINES)
}

/// What glibc's allocator said as it aborted.
pub fn heap_complaint(output: &str) -> Option<&str> {
    const STARTS: [&str; 14] = [
        "double free or corruption",
        "corrupted double-linked list",
        "corrupted size vs. prev_size",
        "invalid fastbin entry",
        "break adjusted to free malloc space",
        "malloc_consolidate(): ",
        "munmap_chunk(): ",
        "mremap_chunk(): ",
        "tcache_thread_shutdown(): ",
        "_int_memalign(): ",
        "free(): ",
        "malloc(): ",
        "realloc(): ",
        "Fatal glibc error: malloc",
    ];
    let line = last_lines(output).next()?;
    let start = STARTS.iter().filter_map(|start| line.find(start)).min()?;
    // Before 2.26 the address followed.
    line[start..].split(": 0x").next()
}

/// The `file:line:column` of the Rust panic to blame, without the folder. That is the last panic
/// of the first thread to have one: its earlier ones were caught, and other threads only follow.
pub fn panic_location(output: &str) -> Option<&str> {
    panic_path(output)?.rsplit('/').next()
}

fn panic_path(output: &str) -> Option<&str> {
    let mut panics = (output.lines())
        .filter_map(|line| line.rsplit_once("thread '")?.1.split_once(" panicked at "));
    let first = panics.next()?;
    let (_, rest) = panics
        .rfind(|(thread, _)| *thread == first.0)
        .unwrap_or(first);
    // Before Rust 1.73 the quoted message came first.
    Some(rest.rsplit("', ").next()?.trim_end_matches(':'))
}

/// Whether glibc is sure that a block was freed twice. Which of these it says depends
/// only on the size of the block.
pub fn is_double_free(output: &str) -> bool {
    let complaints = [
        "free(): double free detected in tcache 2",
        "double free or corruption (fasttop)",
        "double free or corruption (top)",
    ];
    complaints.iter().any(|it| output.contains(it))
}

/// The type of the C++ exception that ended the target.
pub fn uncaught_exception(output: &str) -> Option<&str> {
    let gnu = (output.rsplit_once("terminate called after throwing an instance of '"))
        .and_then(|(_, rest)| rest.lines().next()?.strip_suffix('\''));
    gnu.or_else(|| {
        let (_, rest) = output.rsplit_once(" uncaught exception of type ")?;
        rest.lines().next()?.split(": ").next()
    })
}
