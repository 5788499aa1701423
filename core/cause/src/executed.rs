//! The source lines that a recorded run executes.

use unflip_core::explanation::Site;

use crate::sites::Sites;
use crate::{CodeListing, RunLog};

/// The line that was executed last comes first. `listing` must be of this run alone.
pub fn executed_lines(log: &RunLog, listing: &CodeListing, sites: &Sites) -> Vec<Site> {
    // A long run's log has gaps, but the listing has every block that the run reached.
    let mut latest = vec![log.overflowed.then_some(0); listing.blocks.len()];
    for chunk in &log.chunks {
        let mut at = 0;
        while let Some(&header) = chunk.words.get(at) {
            let block = header as u32 as usize;
            latest[block] = latest[block].max(Some(chunk.position + at as u64));
            at += listing.blocks[block].words;
        }
    }
    let mut times = vec![None; sites.all.len()];
    for (block, time) in listing.blocks.iter().zip(latest) {
        for (step, &operation) in block.operations.iter().enumerate() {
            let info = &sites.code[operation as usize];
            for &site in info.sites.iter().chain(&info.merged) {
                times[site] = times[site].max(time.map(|it| (it, step)));
            }
        }
    }
    let mut lines = Vec::from_iter(times.into_iter().zip(&sites.all));
    lines.retain(|(time, site)| time.is_some() && site.line.is_some());
    lines.sort_by_key(|it| std::cmp::Reverse(it.0));
    lines.into_iter().map(|it| it.1.clone()).collect()
}
