//! Asks the target whether a file gives the crash file's crash.

use unflip_core::Ending;

use super::{PairError, Probe};

/// How often the crash file is run before it counts as harmless.
const CRASH_TRIES: u32 = 8;
/// How often another file is run if the crash file has missed.
const TRIES_IF_FLAKY: u32 = 8;

/// How the runs of one file ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reproduction {
    SameCrash,
    Timeout,
    Other,
}

pub(super) struct Referee<'a, 'b> {
    probe: &'a mut Probe<'b>,
    crash: &'a [u8],
    /// `None` until the crash file has been run.
    hashes: Option<Vec<String>>,
    is_flaky: bool,
}

impl<'a, 'b> Referee<'a, 'b> {
    pub fn new(probe: &'a mut Probe<'b>, crash: &'a [u8]) -> Self {
        Self {
            probe,
            crash,
            hashes: None,
            is_flaky: false,
        }
    }

    /// If it does not, there is no crash to compare other files with. The search reports that later.
    pub fn crash_file_crashes(&mut self) -> Result<bool, PairError> {
        if self.hashes.is_none() {
            self.hashes = Some(Vec::new());
            for _ in 0..CRASH_TRIES {
                match self.run_crash_file()? {
                    Ending::Exit { .. } => {}
                    _ => break,
                }
            }
        }
        Ok(self
            .hashes
            .as_ref()
            .is_some_and(|hashes| !hashes.is_empty()))
    }

    /// Runs `bytes` up to `tries` times, or more if the crash is flaky, until they give the crash.
    pub fn test(&mut self, bytes: &[u8], tries: u32) -> Result<Reproduction, PairError> {
        self.crash_file_crashes()?;
        for tried in 1.. {
            match (self.probe)(bytes).map_err(PairError::Probe)? {
                Ending::Timeout => return Ok(Reproduction::Timeout),
                Ending::Crash { hash } if self.is_known(&hash) => {
                    return Ok(Reproduction::SameCrash);
                }
                _ if tried >= tries && (!self.is_flaky || tried >= TRIES_IF_FLAKY) => break,
                _ if tries > 1 => drop(self.run_crash_file()?),
                _ => {}
            }
        }
        Ok(Reproduction::Other)
    }

    fn is_known(&self, hash: &String) -> bool {
        self.hashes.iter().flatten().any(|known| known == hash)
    }

    fn run_crash_file(&mut self) -> Result<Ending, PairError> {
        let ending = (self.probe)(self.crash).map_err(PairError::Probe)?;
        match &ending {
            Ending::Crash { hash } if self.is_known(hash) => {}
            Ending::Crash { hash } => {
                let hashes = self.hashes.get_or_insert_default();
                self.is_flaky |= !hashes.is_empty();
                hashes.push(hash.clone());
            }
            _ => self.is_flaky = true,
        }
        Ok(ending)
    }
}
