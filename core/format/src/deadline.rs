//! How long aligning two files may take.

use std::time::{Duration, Instant};

pub fn alignment_deadline() -> Instant {
    Instant::now() + Duration::from_secs(5)
}
