//! What a crash is called, and the evidence behind the name.

use serde::{Deserialize, Serialize};

/// The identity of a crash: two crashes are the same when their hashes are equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Signature {
    /// Sixteen hex digits.
    pub hash: String,
    /// The signal, the sanitizer's error, or whatever else counts as the failure.
    pub kind: String,
    /// The hashed frames, innermost first, as people read them.
    pub frames: Vec<String>,
}

/// One line of GDB's backtrace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct Frame {
    pub function: Option<String>,
    /// The source file's full path, where GDB knows it.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The file name of the program or library that holds the code.
    pub module: Option<String>,
    /// The distance from the start of the module, in hex.
    pub offset: Option<String>,
    /// Whether the signature covers this frame.
    pub hashed: bool,
}

/// A register at the moment of the crash, its value in hex.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Register {
    pub name: String,
    pub value: String,
}

/// All that is known about one crashing run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct Crash {
    pub signature: Signature,
    pub signal: Option<String>,
    pub fault_address: Option<String>,
    pub instruction: Option<String>,
    pub registers: Vec<Register>,
    pub backtrace: Vec<Frame>,
    pub sanitizer_report: Option<String>,
    /// The end of what the target printed.
    pub output: String,
}
