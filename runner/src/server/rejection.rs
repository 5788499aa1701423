//! The error that a page is shown.

/// Why a message was not carried out, in words for the person who sent it.
#[derive(Debug)]
pub struct Rejection(pub String);

impl Rejection {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl<E: std::error::Error> From<E> for Rejection {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}
