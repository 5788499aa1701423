//! The traces that managed runtimes print as an uncaught exception or a panic ends a program.
//! Each format has a file of its own, whose parser is listed in [`PARSERS`].

mod exception;
mod go;
mod java;
mod jazzer_js;
mod node;
mod python;

pub use exception::Exception;

use super::{DEEP_STACK, Frame, Rules, Signature, StopCause, without_colours};

/// Takes the output of a program that failed, without colours, and its exit status. Returns the
/// exception that ended it and then its causes.
type TraceParser = fn(&str, i32) -> Option<Vec<Exception>>;

const PARSERS: [TraceParser; 5] = [
    python::parse,
    go::parse,
    java::parse,
    jazzer_js::parse,
    node::parse,
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuntimeTrace {
    /// The exception that ended the program.
    pub last: Exception,
    /// The first in its chain of causes. How many lie between may change with the input.
    pub root: Option<Exception>,
}

impl RuntimeTrace {
    /// The trace that ended a program which printed `output` and exited with `status`. A trace
    /// that the program caught and printed itself does not count.
    pub fn find(output: &str, status: i32) -> Option<Self> {
        let output = (status != 0).then(|| without_colours(output))?;
        let mut chain = PARSERS.iter().find_map(|parse| parse(&output, status))?;
        chain
            .iter_mut()
            .for_each(|it| it.frames.truncate(DEEP_STACK));
        let mut chain = chain.into_iter();
        Some(Self {
            last: chain.next()?,
            root: chain.last(),
        })
    }

    /// The signature, and the frames of the root followed by those of the last.
    pub fn sign(
        self,
        rules: &Rules,
        is_ignored: impl Fn(&Frame) -> bool,
    ) -> (Signature, Vec<Frame>) {
        let sign = |mut exception: Exception| {
            let is_library = |it: &Frame| it.module.as_deref() == Some(Frame::STANDARD_LIBRARY);
            let skips_library = !rules.literal && !exception.frames.iter().all(is_library);
            let cause = StopCause {
                through_helpers: exception.is_deliberate(),
                kind: exception.kind,
                stack_exhausted: exception.stack_exhausted,
                ..StopCause::default()
            };
            let skipped = |it: &Frame| is_ignored(it) || skips_library && is_library(it);
            let mut signature = rules.sign(&cause, &mut exception.frames, skipped);
            if let Some(column) = exception.column.filter(|_| !cause.stack_exhausted) {
                let column = format!("column {column}");
                signature = signature.refined_by(&column, &column);
            }
            (signature, exception.frames)
        };
        // A stack overflow may be caught at any depth, so the exception that wraps it is left out.
        let overflow = self.root.clone().filter(|it| it.stack_exhausted);
        if let Some(overflow) = overflow {
            return sign(overflow);
        }
        let (last, frames) = sign(self.last);
        match self.root.map(sign) {
            Some((root, first)) if !rules.literal => {
                (root.followed_by(last), [first, frames].concat())
            }
            _ => (last, frames),
        }
    }
}
