//! The instructions of the target's own that the result's run executes on its way to the crash.
//!
//! Only these are counted in other runs or changed in an experiment, since a cause has to come
//! before its crash.

use unflip_core::signature::{Crash, ENTRY_POINTS};

use crate::attribution::Attribution;
use crate::compare::{CrashSteps, Incomparable};
use crate::names::bare_name;
use crate::operation::FLAGS;
use crate::sites::Sites;
use crate::slice::SHADOW;
use crate::trace::NONE;
use crate::{Operation, RunTrace};

pub struct PathEntry {
    /// Its number in the listing.
    pub operation: u32,
    /// The line that it is put down to.
    pub site: usize,
    /// When it last ran.
    pub position: u64,
    /// The branch that first led to it, if it is the first instruction on one side of a branch.
    pub after: Option<usize>,
    /// The `cmp` or `test` whose outcome it acts on.
    pub comparison: Option<usize>,
    /// Whether it is a call that had not returned at the crash.
    pub is_on_stack: bool,
}

pub struct CrashPath {
    /// In the order of their first execution. They are named by their positions here.
    pub entries: Vec<PathEntry>,
    /// For each operation of the listing, its entry.
    positions: Vec<u32>,
    /// The last operation of the target's own. If that only calls for AddressSanitizer's report, it
    /// is the start of the check instead, which a run that passes executes too.
    pub crash: u32,
    pub crash_site: usize,
    /// Where the program gave up by itself, its own check that made it do so.
    pub detector: Option<usize>,
    /// The source file of the entry point, if the run also has code in others.
    pub harness: Option<String>,
}

/// Follows what AddressSanitizer's own checks have read, so that they can be left out.
#[derive(Default)]
struct ShadowTaint {
    registers: u64,
    /// Where unoptimized code has put the latest such value.
    spill: Option<u64>,
    /// The latest step that has looked at the shadow memory.
    latest: Option<u32>,
}

impl ShadowTaint {
    /// Returns whether the step is part of such a check.
    fn note(&mut self, trace: &RunTrace, step: u32, operation: &Operation) -> bool {
        let address = operation
            .content_access()
            .map(|it| trace.span(step, it).start);
        let is_spill = |it| operation.load.is_some() && self.spill == Some(it);
        let is_tainted = operation.reads & self.registers != 0
            || address.is_some_and(|it| SHADOW.contains(&it) || is_spill(it));
        if address.is_some_and(|it| SHADOW.contains(&it)) {
            self.latest = Some(step);
        }
        match is_tainted {
            true => self.registers |= operation.writes,
            false => self.registers &= !operation.writes,
        }
        if operation.store.is_some() && (is_tainted || address == self.spill) {
            self.spill = address.filter(|_| is_tainted);
        }
        // No check reaches across a call, and a library's writes are not seen here.
        if operation.is_call() || operation.is_return() {
            (self.registers, self.spill) = (0, None);
        }
        is_tainted
    }
}

impl CrashPath {
    pub fn of(trace: &RunTrace, sites: &Sites, crash: &Crash) -> Result<Self, Incomparable> {
        let attribution = Attribution::new(trace, sites);
        let CrashSteps { last, own } = CrashSteps::of(trace, &attribution, crash)?;
        let mut path = Self {
            entries: Vec::new(),
            positions: vec![NONE; trace.listing.operations.len()],
            crash: trace.step(own).operation,
            crash_site: attribution.site(own).ok_or(Incomparable::NoOwnCode)?,
            detector: None,
            harness: None,
        };
        let is_raised = trace.fault != Some(own);
        let is_asans =
            (crash.sanitizer_report.as_ref()).is_some_and(|it| it.contains("AddressSanitizer"));
        for (number, thread) in (0..).zip(&trace.threads) {
            let is_raised = is_raised && number == trace.step(own).thread;
            let (mut taint, mut branch, mut flags) = (ShadowTaint::default(), None, None);
            for &step in thread.iter().take_while(|&&it| it <= last) {
                let Some(operation) = trace.operation(step) else {
                    (branch, flags) = (None, None);
                    continue;
                };
                let is_wanted = attribution.is_own(step) && !taint.note(trace, step, operation);
                let site = attribution.site(step).filter(|_| is_wanted);
                let comparison = flags.filter(|_| operation.is_conditional());
                let entry = site.map(|it| path.visit(trace, step, it, branch, comparison));
                if operation.writes >> FLAGS & 1 != 0 {
                    flags = entry.filter(|_| operation.compared().is_some());
                }
                branch = entry.filter(|_| operation.is_branch());
                if operation.is_conditional() && attribution.is_own(step) && is_raised && step < own
                {
                    path.detector = entry.filter(|_| !is_asans);
                    let check = taint.latest.filter(|_| entry.is_none());
                    path.crash = trace.step(check.unwrap_or(own)).operation;
                }
            }
        }
        for call in trace.call_chain(own) {
            if let Some(entry) = path.entry_of(trace.step(call).operation) {
                path.entries[entry].is_on_stack = true;
            }
        }
        let all = || path.entries.iter().map(|it| &sites.all[it.site]);
        let is_entry_point = |function: &str| ENTRY_POINTS.contains(&bare_name(function));
        let entry_point = all().find(|it| it.function.as_deref().is_some_and(is_entry_point));
        let file = entry_point.and_then(|it| it.file.clone());
        path.harness = file.filter(|file| all().any(|it| it.file.as_ref() != Some(file)));
        Ok(path)
    }

    fn visit(
        &mut self,
        trace: &RunTrace,
        step: u32,
        site: usize,
        after: Option<usize>,
        comparison: Option<usize>,
    ) -> usize {
        let operation = trace.step(step).operation;
        let entry = self.entry_of(operation).unwrap_or_else(|| {
            self.positions[operation as usize] = self.entries.len() as u32;
            self.entries.push(PathEntry {
                operation,
                site,
                position: 0,
                after,
                comparison,
                is_on_stack: false,
            });
            self.entries.len() - 1
        });
        self.entries[entry].position = trace.position(step);
        entry
    }

    pub fn entry_of(&self, operation: u32) -> Option<usize> {
        let position = self.positions.get(operation as usize);
        position.filter(|&&it| it != NONE).map(|&it| it as usize)
    }
}
