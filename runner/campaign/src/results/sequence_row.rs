//! A recorded sequence of inputs, as the results show it.

use serde::Serialize;
use unflip_session::report::words::counted;

use crate::record::Sequence;

#[derive(Debug, Serialize)]
pub struct SequenceRow {
    files: Vec<String>,
    command: String,
    /// Both are `None` unless replaying it gave a crash.
    hash: Option<String>,
    crash: Option<String>,
}

impl SequenceRow {
    pub fn new(sequence: &Sequence) -> Self {
        let signature = sequence.stack.as_ref().map(|it| &it.signature);
        Self {
            files: sequence.files.clone(),
            command: sequence.command.clone(),
            hash: signature.map(|it| it.hash.clone()),
            crash: signature.map(|it| it.headline()),
        }
    }

    pub fn reason(&self) -> String {
        let name = |path: Option<&String>| {
            path.and_then(|it| it.rsplit('/').next())
                .unwrap_or_default()
                .to_owned()
        };
        let record = format!(
            "the sequence of {} that AFL++ recorded, {} to {}",
            counted(self.files.len() as u64, "input"),
            name(self.files.first()),
            name(self.files.last())
        );
        let command = &self.command;
        match &self.crash {
            Some(crash) => {
                format!("it needs {record}, which gives {crash}; to replay it: {command}")
            }
            None => format!(
                "it may need {record}, but replaying that gave no crash with this build: {command}"
            ),
        }
    }
}
