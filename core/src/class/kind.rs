//! What sort of failure a crash is. It is a hint for ordering work, not a measure of harm.

use serde::{Deserialize, Serialize};

/// The classes, in the order in which an analyst should look at them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum ClassKind {
    CorruptReturn,
    WildJump,
    WildWrite,
    OverflowWrite,
    UseAfterFree,
    DoubleFree,
    HeapCorruption,
    /// A bad access that is not known to be a read or a write.
    BadAccess,
    WildRead,
    OverflowRead,
    UninitializedRead,
    DataRace,
    NullWrite,
    NullJump,
    NullAccess,
    NullRead,
    UndefinedBehavior,
    Arithmetic,
    Trap,
    Assertion,
    Abort,
    Exception,
    StackExhaustion,
    MemoryExhaustion,
    Hang,
    MemoryLeak,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CrashClass {
    pub kind: ClassKind,
    /// Whether another value of a survivor moved the faulting address; `None` if runs did not tell.
    pub steered: Option<bool>,
    /// `kind` and `steered` in a few words, such as "wild write, steered".
    pub label: String,
    /// For sorting: the class with the lowest rank should be looked at first.
    pub rank: u32,
    /// The facts that it rests on, in sentences.
    pub evidence: String,
}

/// What became of the faulting address when the survivors' bytes were given other values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Steering {
    /// With `value` in this byte of the result, the same crash came at `address`.
    Moved {
        member: Option<String>,
        result_offset: u32,
        value: u8,
        address: String,
    },
    /// Every byte was tried. `hits` of the `tries` gave the same crash, at the same address.
    Fixed { tries: u32, hits: u32 },
    /// One file faults at different addresses, so a move proves nothing.
    Unstable,
}

impl ClassKind {
    pub fn words(self) -> &'static str {
        match self {
            Self::CorruptReturn => "corrupt return address",
            Self::WildJump => "wild jump",
            Self::WildWrite => "wild write",
            Self::OverflowWrite => "out-of-bounds write",
            Self::UseAfterFree => "use after free",
            Self::DoubleFree => "double free",
            Self::HeapCorruption => "heap corruption",
            Self::BadAccess => "bad access",
            Self::WildRead => "wild read",
            Self::OverflowRead => "out-of-bounds read",
            Self::UninitializedRead => "uninitialized read",
            Self::DataRace => "data race",
            Self::NullWrite => "write near null",
            Self::NullJump => "jump near null",
            Self::NullAccess => "access near null",
            Self::NullRead => "read near null",
            Self::UndefinedBehavior => "undefined behavior",
            Self::Arithmetic => "arithmetic fault",
            Self::Trap => "trap",
            Self::Assertion => "assertion",
            Self::Abort => "abort",
            Self::Exception => "exception or panic",
            Self::StackExhaustion => "stack exhaustion",
            Self::MemoryExhaustion => "memory exhaustion",
            Self::Hang => "hang",
            Self::MemoryLeak => "memory leak",
            Self::Other => "other",
        }
    }
}

impl CrashClass {
    /// Within a kind, those that are steered come first.
    pub fn new(kind: ClassKind, steered: Option<bool>, evidence: String) -> Self {
        let is_steered = steered == Some(true);
        Self {
            kind,
            steered,
            label: kind.words().to_owned() + if is_steered { ", steered" } else { "" },
            rank: 2 * kind as u32 + if is_steered { 1 } else { 2 },
            evidence,
        }
    }
}
