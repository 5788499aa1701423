//! A recorded run as the source lines that it visits, so that runs of two builds can be compared.

use std::collections::{BTreeMap, HashMap, HashSet};

use iced_x86::Mnemonic;
use unflip_core::explanation::Site;

use crate::sites::Sites;
use crate::trace::Value;
use crate::{CodeListing, Operation, RecordSink};

/// A longer run is compared only this far. Each visit takes about 20 bytes.
const MOST_VISITS: usize = 6 << 20;
/// Without its text, a line is known by this many of its first instructions.
const OPENING: usize = 4;
/// How many distances by which a function's lines may have moved are weighed.
const SHIFTS: usize = 24;
/// What it costs to assume that lines were added or removed in mid-function. A line that both builds
/// execute gains 1, and 3 if it also looks the same.
const SHIFT_COST: i64 = 8;

/// A visit is the instructions in a row that belong to one line of the target's own code.
#[derive(Default)]
pub struct LineTrace {
    /// The site of each visit, and where its values start.
    visits: Vec<(u32, u32)>,
    values: Vec<i32>,
    /// Whether the run went on after the last visit.
    pub is_cut_short: bool,
}

impl LineTrace {
    pub fn count(&self) -> usize {
        self.visits.len()
    }

    pub fn site(&self, visit: usize) -> Option<usize> {
        Some(self.visits.get(visit)?.0 as usize)
    }

    /// The numbers that it loads, compares, works out or stores, sorted. Addresses are left out.
    pub fn values(&self, visit: usize) -> &[i32] {
        let start = |at: usize| {
            self.visits
                .get(at)
                .map_or(self.values.len(), |it| it.1 as usize)
        };
        &self.values[start(visit)..start(visit + 1)]
    }

    pub fn begin_visit(&mut self, site: usize) {
        self.visits.push((site as u32, self.values.len() as u32));
    }

    /// A loop on one line has any number of values, so only its first few count.
    pub fn add_value(&mut self, value: i32) {
        let start = self.visits.last().map_or(0, |it| it.1 as usize);
        if let Err(at) = self.values[start..].binary_search(&value)
            && self.values.len() - start < 32
        {
            self.values.insert(start + at, value);
        }
    }
}

/// Makes a [`LineTrace`] of a run. It knows only the lines of the code that earlier runs have executed.
pub struct LineRecorder {
    /// By operation.
    sites: Vec<Option<usize>>,
    /// Each with the low halves of the addresses in its latest visit.
    threads: Vec<(LineTrace, Vec<u32>)>,
    visits: usize,
}

impl LineRecorder {
    pub fn new(sites: &Sites) -> Self {
        let own = sites.code.iter().map(|it| it.sites.first().copied());
        Self {
            sites: own
                .map(|site| site.filter(|&it| sites.all[it].line.is_some()))
                .collect(),
            threads: Vec::new(),
            visits: 0,
        }
    }

    /// Thread after thread.
    pub fn take(&mut self) -> LineTrace {
        let mut threads = std::mem::take(&mut self.threads).into_iter().map(|it| it.0);
        let mut all = threads.next().unwrap_or_default();
        all.is_cut_short = self.visits >= MOST_VISITS;
        for thread in threads {
            let start = all.values.len() as u32;
            all.visits
                .extend(thread.visits.iter().map(|it| (it.0, start + it.1)));
            all.values.extend(thread.values);
        }
        all
    }
}

impl RecordSink for LineRecorder {
    fn add(&mut self, thread: usize, mut words: &[u64], listing: &CodeListing) {
        if self.threads.len() <= thread {
            self.threads.resize_with(thread + 1, Default::default);
        }
        let (trace, addresses) = &mut self.threads[thread];
        while let Some(&header) = words.first().filter(|_| self.visits < MOST_VISITS)
            && let Some(block) = listing.blocks.get(header as u32 as usize)
            && let Some((record, rest)) = words.split_at_checked(block.words)
        {
            words = rest;
            let mut start = 1;
            for (at, &number) in block.operations.iter().enumerate() {
                let operation = &listing.operations[number as usize];
                let slots = &record[start..start + operation.slots];
                start += operation.slots;
                let Some(&Some(site)) = self.sites.get(number as usize) else {
                    continue;
                };
                if trace.site(trace.count().wrapping_sub(1)) != Some(site) {
                    trace.begin_visit(site);
                    addresses.clear();
                    self.visits += 1;
                }
                let has_faulted = block.ends_in_fault && at + 1 == block.operations.len();
                for value in own_values(operation, slots).filter(|_| !has_faulted) {
                    if value.signed().unsigned_abs() > u32::MAX.into() {
                        addresses.extend((addresses.len() < 32).then_some(value.bits as u32));
                    } else if !addresses.contains(&(value.bits as u32)) {
                        trace.add_value(value.signed() as i32);
                    }
                }
            }
        }
    }
}

/// Saved registers are the caller's, and an address in the module differs with each build.
fn own_values<'a>(operation: &'a Operation, slots: &'a [u64]) -> impl Iterator<Item = Value> + 'a {
    let instruction = &operation.instruction;
    let is_foreign = instruction.is_stack_instruction()
        || operation.is_indirect()
        || instruction.mnemonic() == Mnemonic::Lea && instruction.is_ip_rel_memory_operand();
    let sides = operation.compared().into_iter().flatten().skip(1);
    let operands = operation
        .watched()
        .into_iter()
        .chain(sides)
        .filter(move |_| !is_foreign);
    operands.map(|it| Value::new(it.read(slots, 0), it.width() as usize / 8))
}

/// The lines that the runs of one build have executed.
#[derive(Default)]
pub struct BuildLines {
    pub sites: Vec<Site>,
    /// By site, its text, where the source of this very build is at hand.
    pub texts: Vec<Option<String>>,
    /// Every line of the source files that those come from, executed or not.
    pub source: HashSet<String>,
    openings: HashMap<usize, Vec<Mnemonic>>,
}

impl BuildLines {
    /// Catches up with the runs so far. `text` is asked about each new line.
    pub fn update(
        &mut self,
        listing: &CodeListing,
        sites: &Sites,
        text: impl FnMut(&Site) -> Option<String>,
    ) {
        self.texts
            .extend(sites.all[self.sites.len()..].iter().map(text));
        self.sites.clone_from(&sites.all);
        self.openings.clear();
        for (operation, info) in listing.operations.iter().zip(&sites.code) {
            if let Some(&site) = info.sites.first() {
                let opening = self.openings.entry(site).or_default();
                opening.extend((opening.len() < OPENING).then(|| operation.instruction.mnemonic()));
            }
        }
    }

    /// Whether two lines have the same text, or `None` if either's is not known.
    fn has_same_text(&self, site: usize, other: &Self, theirs: usize) -> Option<bool> {
        let (own, theirs) = (
            self.texts.get(site)?.as_ref()?,
            other.texts.get(theirs)?.as_ref()?,
        );
        Some(own == theirs)
    }

    /// Its sites whose text differs in the `older` build, of which `counterparts` pairs the sites with these.
    pub fn edited_since(&self, older: &Self, counterparts: &[Option<usize>]) -> HashSet<usize> {
        let known = older
            .sites
            .iter()
            .zip(&older.texts)
            .filter(|it| it.1.is_some());
        let functions: HashSet<_> = known.map(|it| &it.0.function).collect();
        let is_new = |&site: &usize| {
            functions.contains(&self.sites[site].function)
                && self.texts[site]
                    .as_ref()
                    .is_some_and(|it| !older.source.contains(it))
        };
        // An edit may also make a line read like another one of the file.
        let pairs =
            (counterparts.iter().enumerate()).filter_map(|(theirs, own)| Some(((*own)?, theirs)));
        let differing = pairs.filter(|it| self.has_same_text(it.0, older, it.1) == Some(false));
        (0..self.sites.len())
            .filter(is_new)
            .chain(differing.map(|it| it.0))
            .collect()
    }

    /// For each of its sites, the same line in the `other` build, if that has executed it. Lines move
    /// and files are renamed, so functions are paired by name, and then their lines.
    pub fn counterparts_in(&self, other: &Self) -> Vec<Option<usize>> {
        fn file_name(site: &Site) -> Option<&str> {
            site.file.as_deref()?.rsplit('/').next()
        }
        let [own, theirs] =
            [self, other].map(|it| HashSet::<_>::from_iter(it.sites.iter().map(file_name)));
        let mut functions = HashMap::<_, [BTreeMap<i64, Vec<usize>>; 2]>::new();
        for (side, build) in [self, other].into_iter().enumerate() {
            for (number, site) in build.sites.iter().enumerate() {
                let name =
                    Some(file_name(site)).filter(|it| own.contains(it) && theirs.contains(it));
                let lines = &mut functions.entry((&site.function, name)).or_default()[side];
                lines
                    .entry(site.line.unwrap_or(0).into())
                    .or_default()
                    .push(number);
            }
        }
        let mut counterparts = vec![None; self.sites.len()];
        for [own, theirs] in functions.values() {
            let is_alike = |one: &[usize], another: &[usize]| {
                let by_code = || self.openings.get(&one[0]) == other.openings.get(&another[0]);
                self.has_same_text(one[0], other, another[0])
                    .unwrap_or_else(by_code)
            };
            for ((line, sites), shift) in own.iter().zip(shifts(own, theirs, is_alike)) {
                for (at, &site) in sites.iter().enumerate() {
                    counterparts[site] = theirs
                        .get(&(line + shift))
                        .and_then(|it| it.get(at).copied());
                }
            }
        }
        counterparts
    }
}

/// How far each of a function's lines has moved. The best sequence is found by Viterbi's algorithm.
fn shifts(
    own: &BTreeMap<i64, Vec<usize>>,
    theirs: &BTreeMap<i64, Vec<usize>>,
    is_alike: impl Fn(&[usize], &[usize]) -> bool,
) -> Vec<i64> {
    let mut votes = BTreeMap::<i64, usize>::from([(0, usize::MAX / 2)]);
    // Of a long function, a sample of the lines is enough.
    for (line, sites) in own.iter().step_by(1 + own.len() / 128) {
        for (other, _) in theirs.iter().filter(|it| is_alike(sites, it.1)) {
            *votes.entry(other - line).or_default() += 1;
        }
    }
    // A function of one edited line looks like none, and has still moved.
    let first = own.keys().next().zip(theirs.keys().next());
    votes.extend(
        first
            .map(|(own, other)| (other - own, usize::MAX / 4))
            .filter(|it| it.0 != 0),
    );
    let mut shifts = Vec::from_iter(votes.keys().copied());
    shifts.sort_by_key(|it| std::cmp::Reverse(votes[it]));
    shifts.truncate(SHIFTS);

    let leader = |scores: &[i64]| {
        (0..scores.len())
            .rev()
            .max_by_key(|&it| scores[it])
            .unwrap_or(0)
    };
    let (mut scores, mut origins) = (vec![0; shifts.len()], Vec::new());
    for (line, sites) in own {
        let best = leader(&scores);
        let switched = scores[best] - SHIFT_COST;
        origins.push(Vec::from_iter(
            (0..shifts.len()).map(|at| if scores[at] < switched { best } else { at }),
        ));
        for (score, shift) in scores.iter_mut().zip(&shifts) {
            let gain = theirs
                .get(&(line + shift))
                .map(|it| if is_alike(sites, it) { 3 } else { 1 });
            *score = switched.max(*score) + gain.unwrap_or(0);
        }
    }
    let mut at = leader(&scores);
    let backwards = origins.iter().rev().map(|from| {
        let before = from[at];
        shifts[std::mem::replace(&mut at, before)]
    });
    Vec::from_iter(backwards).into_iter().rev().collect()
}
