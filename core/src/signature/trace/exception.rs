//! What every parser makes.

use crate::signature::Frame;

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
