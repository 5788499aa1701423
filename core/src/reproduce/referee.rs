//! Tells whether a file gives the crash file's crash, before there is a search to ask.

use super::Sample;
use crate::Ending;

/// A wrong no here costs a worse seed or a lost guess at structure, and is never reported.
const CONFIDENCE: f64 = 0.95;

/// How the runs of one file ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reproduction {
    SameCrash,
    Timeout,
    Other,
}

type Run<'a, E> = dyn FnMut(&[u8]) -> Result<Ending, E> + 'a;

pub struct Referee<'a, E> {
    run: Box<Run<'a, E>>,
    crash_file: &'a [u8],
    sample: Sample,
}

impl<'a, E> Referee<'a, E> {
    /// `run` runs the target once on the bytes that it is given.
    pub fn new(run: impl FnMut(&[u8]) -> Result<Ending, E> + 'a, crash_file: &'a [u8]) -> Self {
        Self {
            run: Box::new(run),
            crash_file,
            sample: Sample::default(),
        }
    }

    /// If it does not, there is no crash to compare other files with. The search reports that later.
    pub fn crash_file_crashes(&mut self) -> Result<bool, E> {
        // One timeout is enough here, since the search will run the file again in any case.
        let is_over = |it: &Sample| it.rules_out_crash() || it.endings.contains(&Ending::Timeout);
        while self.sample.rate.hits == 0 && !is_over(&self.sample) {
            self.run_crash_file()?;
        }
        Ok(self.sample.rate.hits > 0)
    }

    /// Runs `bytes` until they give the crash: up to `tries` times, or as often as a flaky crash
    /// needs. Between tries the crash file is run too, which shows whether it is flaky.
    pub fn test(&mut self, bytes: &[u8], tries: u32) -> Result<Reproduction, E> {
        self.crash_file_crashes()?;
        for tried in 1.. {
            match (self.run)(bytes)? {
                Ending::Timeout => return Ok(Reproduction::Timeout),
                Ending::Crash { hash } if self.sample.hashes.contains(&hash) => {
                    return Ok(Reproduction::SameCrash);
                }
                _ if tried >= tries.max(self.tries_if_flaky()) => break,
                _ if tries > 1 => self.run_crash_file()?,
                _ => {}
            }
        }
        Ok(Reproduction::Other)
    }

    fn tries_if_flaky(&self) -> u32 {
        match self.sample.is_stable() || self.sample.hashes.is_empty() {
            true => 1,
            false => self.sample.rate.runs_to_clear(CONFIDENCE),
        }
    }

    fn run_crash_file(&mut self) -> Result<(), E> {
        self.sample.add((self.run)(self.crash_file)?);
        Ok(())
    }
}
