//! The failures that libFuzzer reports itself, after which it exits without a signal.

use super::printed_stack::{PrintedFrame, stacks};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LibFuzzerError {
    /// The target called `exit`.
    Exit,
    /// One allocation was above `-malloc_limit_mb`.
    MallocLimit,
    /// A watchdog thread found the process above `-rss_limit_mb`, so no stack shows the cause.
    RssLimit,
    Timeout,
    /// The target wrote to the bytes that it was given.
    InputOverwritten,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LibFuzzerReport<'a> {
    pub error: LibFuzzerError,
    pub process: i32,
    pub stack: Vec<PrintedFrame<'a>>,
}

impl<'a> LibFuzzerReport<'a> {
    pub fn find(output: &'a str) -> Option<Self> {
        let (before, text) = output.rsplit_once("== ERROR: libFuzzer: ")?;
        let errors = [
            ("fuzz target exited", LibFuzzerError::Exit),
            ("out-of-memory (malloc(", LibFuzzerError::MallocLimit),
            ("out-of-memory (used:", LibFuzzerError::RssLimit),
            ("timeout after", LibFuzzerError::Timeout),
            ("fuzz target overwrites", LibFuzzerError::InputOverwritten),
        ];
        Some(Self {
            error: errors
                .into_iter()
                .find(|(words, _)| text.starts_with(words))?
                .1,
            process: before.rsplit("==").next()?.parse().ok()?,
            stack: stacks(text).into_iter().next().unwrap_or_default().1,
        })
    }
}
