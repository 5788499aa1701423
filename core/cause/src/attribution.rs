//! Attributes each step of a run to a line of the target's own code.

use std::collections::{HashMap, HashSet};

use iced_x86::Mnemonic;

use super::sites::{Heap, OperationInfo, Sites};
use super::trace::{NONE, RunTrace};
use crate::INPUT;

/// A function with more lines than this does more than fetch or pass on a value.
const HELPER_LINES: usize = 5;
const NESTED_HELPERS: usize = 8;

pub struct Attribution<'a> {
    trace: &'a RunTrace<'a>,
    pub sites: &'a Sites,
    /// For each step, itself if it is in the target's own code, or else the step there that called
    /// the library.
    anchors: Vec<u32>,
    /// For each step in the allocator, the first step there.
    heap_calls: Vec<u32>,
    /// The sites in small functions that are called from several places.
    in_helpers: HashSet<usize>,
    /// The sites at which the kernel fills a buffer.
    reading: HashSet<usize>,
}

impl<'a> Attribution<'a> {
    pub fn new(trace: &'a RunTrace, sites: &'a Sites) -> Self {
        let mut attribution = Self {
            trace,
            sites,
            anchors: vec![NONE; trace.steps.len()],
            heap_calls: vec![NONE; trace.steps.len()],
            in_helpers: HashSet::new(),
            reading: HashSet::new(),
        };
        let mut calls = HashSet::new();
        for thread in &trace.threads {
            let mut previous = NONE;
            for &step in thread {
                calls.extend(attribution.add(step, std::mem::replace(&mut previous, step)));
            }
        }
        attribution.find_helpers(calls);
        attribution
    }

    /// If the step begins a call from one own function to another, returns the sites of both.
    fn add(&mut self, step: u32, previous: u32) -> Option<(usize, usize)> {
        let (code, before) = (self.code(step)?, self.trace.operation(previous));
        let context = match before {
            None => self.trace.step(step).caller,
            Some(it) if it.is_return() => self.trace.step(previous).caller,
            Some(_) => previous,
        };
        // When a library's template holds an inlined constructor of the target's, the code after
        // that belongs to the template's caller again.
        let is_callback = |it: &OperationInfo| it.is_in_library && !it.sites.is_empty();
        let context = match self.code(context).is_some_and(is_callback)
            && self.trace.step(context).depth == self.trace.step(step).depth
        {
            true => self.trace.step(step).caller,
            false => context,
        };
        let inherited = |list: &[u32]| list.get(context as usize).copied().unwrap_or(NONE);
        let outer = inherited(&self.heap_calls);
        let is_inside =
            outer != NONE && self.trace.step(step).depth >= self.trace.step(outer).depth;
        self.heap_calls[step as usize] = match code.heap {
            _ if is_inside => outer,
            Some(_) => step,
            None => NONE,
        };
        self.anchors[step as usize] = match code.sites.is_empty() {
            true => inherited(&self.anchors),
            false => step,
        };
        if self.trace.step(step).operation == INPUT {
            self.reading.extend(self.site(step));
        }
        before.filter(|it| it.is_call())?;
        Some((*code.sites.last()?, self.site(previous)?))
    }

    fn find_helpers(&mut self, mut calls: HashSet<(usize, usize)>) {
        let function = |site: usize| (&self.sites.all[site].file, &self.sites.all[site].function);
        let inlined = self.sites.code.iter().flat_map(|it| it.sites.windows(2));
        calls.extend(inlined.map(|pair| (pair[0], pair[1])));
        let mut callers: HashMap<_, HashSet<usize>> = HashMap::new();
        for (callee, caller) in calls {
            callers.entry(function(callee)).or_default().insert(caller);
        }
        let mut lines: HashMap<_, Vec<usize>> = HashMap::new();
        let with_code: HashSet<_> = self.sites.code.iter().flat_map(|it| &it.sites).collect();
        (with_code.into_iter()).for_each(|&it| lines.entry(function(it)).or_default().push(it));
        lines.retain(|function, lines| {
            lines.len() <= HELPER_LINES && callers.get(function).is_some_and(|it| it.len() > 1)
        });
        self.in_helpers = lines.into_values().flatten().collect();
    }

    pub fn code(&self, step: u32) -> Option<&'a OperationInfo> {
        let step = self.trace.steps.get(step as usize)?;
        self.sites.code.get(step.operation as usize)
    }

    pub fn anchor(&self, step: u32) -> Option<u32> {
        (self.anchors.get(step as usize).copied()).filter(|&it| it != NONE)
    }

    pub fn is_own(&self, step: u32) -> bool {
        self.anchor(step) == Some(step)
    }

    pub fn site(&self, step: u32) -> Option<usize> {
        self.code(self.anchor(step)?)?.sites.first().copied()
    }

    pub fn calls_read(&self, site: usize) -> bool {
        self.reading.contains(&site)
    }

    /// The innermost line that is not in a helper: `width = read_u16(file)`, not `return *p++`.
    pub fn site_outside_helpers(&self, step: u32) -> Option<usize> {
        let chain = self
            .trace
            .call_chain(self.anchor(step)?)
            .take(NESTED_HELPERS);
        let mut sites = chain
            .filter_map(|it| self.code(it))
            .flat_map(|it| &it.sites);
        let outside = sites.find(|site| !self.in_helpers.contains(site));
        outside.copied().or_else(|| self.site(step))
    }

    /// The allocator's first step in the call that `step` lies in, and what that call does.
    pub fn heap_call(&self, step: u32) -> Option<(u32, Heap)> {
        let entry = self.heap_calls[step as usize];
        Some((entry, self.code(entry)?.heap?))
    }

    /// Whether it only saves or restores a register around a call.
    pub fn is_saving(&self, step: u32) -> bool {
        (self.trace.operation(step))
            .is_some_and(|it| matches!(it.instruction.mnemonic(), Mnemonic::Push | Mnemonic::Pop))
    }
}
