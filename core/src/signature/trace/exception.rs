//! What every parser makes.

use crate::signature::Frame;

/// What Python, Java and Node raise by themselves, at the very line that is wrong.
const FAULTS: &str = "AttributeError IndexError KeyError NameError OverflowError TypeError UnboundLocalError \
    UnicodeDecodeError ZeroDivisionError ArithmeticException ArrayIndexOutOfBoundsException ArrayStoreException \
    ClassCastException IndexOutOfBoundsException NullPointerException StringIndexOutOfBoundsException RangeError \
    ReferenceError";

/// One exception or panic. Its message changes with the input, and so is not kept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Exception {
    pub kind: String,
    /// Innermost first.
    pub frames: Vec<Frame>,
    /// Of the first frame in the target's own code, where one line may hold a whole program.
    pub column: Option<u32>,
    pub stack_exhausted: bool,
}

impl Exception {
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
