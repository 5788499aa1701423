//! The lines at which a sanitizer says that the crash's block was freed and allocated.

use unflip_core::explanation::{Site, StepRole};
use unflip_core::signature::{Crash, PrintedFrame, SanitizerReport};

use crate::names::bare_name;
use crate::sites::Sites;

/// A function with one of these in its name is taken to allocate or free for its caller.
const WRAPPERS: [&str; 9] = [
    "alloc", "free", "release", "delete", "destroy", "reserve", "resize", "grow", "drop",
];

/// A function around a wrapper is one itself only if it runs no more lines than this.
const WRAPPER_LINES: usize = 8;

/// A stack's first line of the target's own that is not in a wrapper of the allocator.
pub struct HeapLine {
    pub site: usize,
    pub role: StepRole,
    /// The lines of the wrappers that it calls.
    pub wrappers: Vec<usize>,
    /// The lines that lead to its function, the nearest first.
    pub callers: Vec<usize>,
}

/// The freeing of the block comes first.
pub fn lines(crash: &Crash, sites: &Sites) -> Vec<HeapLine> {
    let report = crash
        .sanitizer_report
        .as_deref()
        .and_then(SanitizerReport::find);
    let is_wrapper = |depth: usize, site: usize| {
        let function = &sites.all[site].function;
        let name = bare_name(function.as_deref().unwrap_or_default()).to_lowercase();
        let lines = sites.all.iter().filter(|it| it.function == *function);
        WRAPPERS.iter().any(|it| name.contains(it))
            && (depth == 0 || lines.count() <= WRAPPER_LINES)
    };
    let stacks = [
        ("freed by", StepRole::Frees),
        ("allocated by", StepRole::Sizes),
    ];
    let line = |(heading, role)| {
        let stack = report?.stack_under(heading)?;
        let own = Vec::from_iter(stack.iter().flat_map(|it| sites_of(it, sites)));
        let depth = (0..own.len())
            .find(|&it| !is_wrapper(it, own[it]))
            .unwrap_or(0);
        Some(HeapLine {
            site: *own.get(depth)?,
            role,
            wrappers: own[..depth].to_vec(),
            callers: own[depth + 1..].to_vec(),
        })
    };
    Vec::from_iter(stacks.into_iter().filter_map(line))
}

fn sites_of(frame: &PrintedFrame, sites: &Sites) -> Vec<usize> {
    let last_part = |path: &str| path.rsplit('/').next().map(String::from);
    if let Some((module, offset)) = frame.place {
        // A frame's address lies in its call, which is the last operation at or before it.
        let module = last_part(module).map(|it| (it, offset));
        let is_before = |place: &Option<(String, u64)>| {
            *place <= module && place.as_ref().map(|it| &it.0) == module.as_ref().map(|it| &it.0)
        };
        let call = sites
            .code
            .iter()
            .filter(|it| is_before(&it.place))
            .max_by_key(|it| &it.place);
        return call.map_or(Vec::new(), |it| it.sites.clone());
    }
    let is_there = |site: &Site| {
        site.line.is_some()
            && site.line == frame.named.line
            && site.file.as_deref().and_then(last_part).as_deref() == frame.named.file_name()
    };
    Vec::from_iter(sites.all.iter().position(is_there))
}
