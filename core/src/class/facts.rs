//! What one crashing run shows about its class.

use super::kind::ClassKind;

pub struct Facts {
    pub kind: ClassKind,
    /// The address whose use was the fault.
    pub address: Option<u64>,
    pub evidence: String,
}

impl Facts {
    pub fn new(kind: ClassKind, evidence: impl Into<String>) -> Self {
        Self {
            kind,
            address: None,
            evidence: evidence.into(),
        }
    }
}

/// Reads an address as a crash stores it.
pub fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("0x")?, 16).ok()
}
