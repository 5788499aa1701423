//! An exception, as the parser of any language returns it.

use crate::signature::Frame;

/// The exceptions that Python, Java and Node raise by themselves, at the line that is wrong.
const FAULTS: &str = "AttributeError IndexError KeyError NameError OverflowError TypeError UnboundLocalError \
    UnicodeDecodeError ZeroDivisionError ArithmeticException ArrayIndexOutOfBoundsException ArrayStoreException \
    ClassCastException IndexOutOfBoundsException NullPointerException StringIndexOutOfBoundsException RangeError \
    ReferenceError";

/// One exception or panic. Its message changes with the input, and so is not kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exception {
    pub kind: String,
    /// Innermost first.
    pub frames: Vec<Frame>,
    /// The column of the first frame in the target's own code. One line of minified JavaScript may
    /// hold a whole program.
    pub column: Option<u32>,
    pub stack_exhausted: bool,
}

/// An exception whose type could not be read.
impl Default for Exception {
    fn default() -> Self {
        Self::uncaught("exception", false)
    }
}

impl Exception {
    /// One of the type `name`, with no frames yet.
    pub(super) fn uncaught(name: &str, stack_exhausted: bool) -> Self {
        Self {
            kind: format!("uncaught {name}"),
            frames: Vec::new(),
            column: None,
            stack_exhausted,
        }
    }

    /// Whether the program chose to raise it, which a helper may do for many callers.
    pub(super) fn is_deliberate(&self) -> bool {
        let name = self.kind.strip_prefix("uncaught ");
        let name = name.map(|it| it.trim_start_matches("java.lang."));
        self.kind == "panic" || name.is_some_and(|name| FAULTS.split(' ').all(|it| it != name))
    }
}

pub(super) fn frame(
    function: &str,
    file: Option<&str>,
    line: Option<u32>,
    is_library: bool,
) -> Frame {
    Frame {
        function: Some(function.into()),
        file: file.map(Into::into),
        line,
        module: is_library.then(|| Frame::STANDARD_LIBRARY.into()),
        ..Frame::default()
    }
}
