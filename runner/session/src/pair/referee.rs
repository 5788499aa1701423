//! Asks the target whether a file gives the crash file's crash.

pub(super) use unflip_core::reproduce::Reproduction;

use super::{PairError, Probe};

pub(super) type Referee<'a> = unflip_core::reproduce::Referee<'a, PairError>;

pub(super) fn referee<'a>(probe: &'a mut Probe, crash_file: &'a [u8]) -> Referee<'a> {
    Referee::new(|bytes| probe(bytes).map_err(PairError::Probe), crash_file)
}
