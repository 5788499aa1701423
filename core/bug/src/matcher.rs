//! Recognizes a bug on a later build. `--baseline`, `merge` and `verify` all ask it.
//!
//! Any edit above a crash changes its hash, and can give it the old hash of its neighbour. So a bug
//! is followed by running its files, and what remains to be asked is whether a file that still
//! crashes has gone on to another bug.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use unflip_core::signature::{OUT_OF_MEMORY, Signature};

/// The end of a frame's label: a compiler's suffix for a clone, and the line or the offset.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(\.(isra|constprop|part|cold|llvm|lto_priv)(\.\d+)?)*(^| )\S*(:\d+|\+0x[0-9a-f]+)( \(.*\))?$";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Which of these a stray access gives depends on how far it strays, and on the build.
const BAD_ACCESS: [&str; 7] = [
    "SIGSEGV",
    "SIGBUS",
    "buffer-overflow",
    "buffer-underflow",
    "container-overflow",
    "use-after-",
    "unknown-crash",
];

pub fn is_bad_access(kind: &str) -> bool {
    BAD_ACCESS.iter().any(|it| kind.contains(it))
}

/// A crash as one build showed it.
#[derive(Clone, Debug)]
pub struct Sighting {
    hash: String,
    /// Every bad access has one kind.
    kind: String,
    /// From the frame at fault outward, without files, lines or offsets.
    functions: Vec<String>,
    is_from_checker: bool,
    /// A digest of the text of its source line.
    pub line: Option<String>,
    /// The sanitizers in the build, where they are known.
    pub checkers: Option<Vec<String>>,
    /// Whether older signature rules signed it.
    pub is_outdated: bool,
}

impl Sighting {
    pub fn of(signature: &Signature) -> Self {
        let Signature {
            hash,
            kind,
            frames,
            culprit,
            ..
        } = signature;
        // Without a sanitizer these two still end the program.
        let is_from_checker = kind.contains('-')
            && !kind.contains(' ')
            && ![OUT_OF_MEMORY, "stack-overflow"].contains(&&**kind);
        let own = frames.iter().skip(culprit.unwrap_or(0) as usize);
        let mut functions: Vec<String> = own.map(|it| PLACE.replace(it, "$6").into()).collect();
        // How many of a recursion's calls lie in one function depends on their lines.
        functions.dedup_by(|a, b| a == b && a.ends_with("(repeats)"));
        Self {
            hash: hash.clone(),
            kind: if is_bad_access(kind) {
                BAD_ACCESS[0]
            } else {
                kind
            }
            .into(),
            functions,
            is_from_checker,
            line: None,
            checkers: None,
            is_outdated: false,
        }
    }

    /// Whether only a sanitizer reports this crash, and a build with `checkers` lacks it.
    pub fn is_invisible_to(&self, checkers: &[String]) -> bool {
        let lacks_one = |own: &Vec<String>| own.iter().any(|it| !checkers.contains(it));
        self.is_from_checker
            && self
                .checkers
                .as_ref()
                .map_or(checkers.is_empty(), lacks_one)
    }

    /// Another sanitizer stops the same mistake in another place, and under another name.
    fn is_comparable(&self, later: &Self) -> bool {
        let same_checkers = match (&self.checkers, &later.checkers) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => self.is_from_checker == later.is_from_checker,
        };
        same_checkers && !self.is_outdated
    }

    fn has_same_stack(&self, later: &Self) -> bool {
        self.kind == later.kind && self.functions == later.functions
    }

    fn has_same_line(&self, later: &Self) -> bool {
        self.line.is_some() && self.line == later.line
    }

    /// Whether the two differ at most in their callers, or in the name of the function at fault.
    pub fn resembles(&self, later: &Self) -> bool {
        let (ours, theirs) = (self.functions.split_first(), later.functions.split_first());
        let is_near = ours.zip(theirs).is_some_and(|(ours, theirs)| {
            !ours.0.is_empty() && ours.0 == theirs.0
                || self.has_same_line(later) && ours.1 == theirs.1
        });
        self.has_same_stack(later) || self.kind == later.kind && is_near
    }
}

/// A bug's files in one bucket of the earlier build.
pub struct KnownCrash {
    /// The id of the bug.
    pub bug: String,
    /// More than one where its files alternate between stacks.
    pub crashes: Vec<Sighting>,
}

/// How well a later crash fits a [`KnownCrash`]. The fields are compared in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    has_same_stack: bool,
    has_same_line: bool,
    /// The thousandths of its files that give the crash.
    share: usize,
}

/// Says whether the line of the [`KnownCrash`] with this index is still in the later build, while the
/// later crash lies on another.
pub type IsElsewhere<'a> = &'a dyn Fn(usize) -> bool;

pub struct Matcher {
    known: Vec<KnownCrash>,
    /// For each of `known`, the [`Claim::share`] by later hash.
    shares: Vec<HashMap<String, usize>>,
}

impl Matcher {
    pub fn new(known: Vec<KnownCrash>) -> Self {
        let shares = vec![HashMap::new(); known.len()];
        Self { known, shares }
    }

    /// Takes in the hash that each file of `known[index]` gives on the later build, if any.
    pub fn learn(&mut self, index: usize, hashes: &[Option<&str>]) {
        let mut counts = HashMap::<String, usize>::new();
        for &hash in hashes.iter().flatten() {
            *counts.entry(hash.into()).or_default() += 1;
        }
        (counts.values_mut()).for_each(|it| *it = (1000 * *it).div_ceil(hashes.len()));
        self.shares[index] = counts;
    }

    /// Whether `later`, which one of its own files gave, may be the crash of `known[index]`.
    pub fn may_keep(&self, index: usize, later: &Sighting, is_elsewhere: IsElsewhere) -> bool {
        let crashes = &self.known[index].crashes;
        crashes
            .iter()
            .any(|it| !it.is_comparable(later) || it.has_same_line(later) && it.resembles(later))
            || crashes.iter().any(|it| it.resembles(later)) && !is_elsewhere(index)
    }

    /// Whether `later`, which one of its own files gave, is still the bug of `known[index]`.
    /// It is not if it fits another bug better. Bugs that shared a bucket fit equally well.
    pub fn keeps(&self, index: usize, later: &Sighting, is_elsewhere: IsElsewhere) -> bool {
        let own = &self.known[index];
        if own.crashes.iter().any(|it| !it.is_comparable(later)) {
            return true;
        }
        let claims = self.claims(later, is_elsewhere);
        let of_own_bug = claims.iter().filter(|it| self.known[it.0].bug == own.bug);
        let Some(strongest) = of_own_bug.map(|it| it.1).max() else {
            return false;
        };
        let shared_bucket = |other: &KnownCrash| {
            (other.crashes.iter()).any(|theirs| own.crashes.iter().any(|it| it.hash == theirs.hash))
        };
        (claims.iter())
            .all(|&(other, claim)| claim <= strongest || shared_bucket(&self.known[other]))
    }

    /// The indices of all of `known` whose bug a crash of any other file belongs to. Where nothing
    /// tells two bugs apart it belongs to both, so that neither is wrongly called fixed.
    pub fn owners(&self, later: &Sighting, is_elsewhere: IsElsewhere) -> Vec<usize> {
        let claims = self.claims(later, is_elsewhere);
        let strongest = claims.iter().map(|it| it.1).max();
        let winners = claims.iter().filter(|it| Some(it.1) == strongest);
        let bugs: Vec<_> = winners.map(|it| &self.known[it.0].bug).collect();
        (0..self.known.len())
            .filter(|&it| bugs.contains(&&self.known[it].bug))
            .collect()
    }

    fn claims(&self, later: &Sighting, is_elsewhere: IsElsewhere) -> Vec<(usize, Claim)> {
        let claim = |(index, known): (usize, &KnownCrash)| {
            let claim = Claim {
                has_same_stack: known.crashes.iter().any(|it| it.has_same_stack(later)),
                has_same_line: known.crashes.iter().any(|it| it.has_same_line(later)),
                share: self.shares[index].get(&later.hash).copied().unwrap_or(0),
            };
            let is_candidate = claim.has_same_stack || claim.share > 0;
            (is_candidate && self.may_keep(index, later, is_elsewhere)).then_some((index, claim))
        };
        self.known.iter().enumerate().filter_map(claim).collect()
    }

    /// For a bug none of whose files can be run: the only one of `today`'s crashes that has its
    /// functions and the text of its line. Where that text is not known it takes the same hash, but
    /// only if no crash in those functions has moved.
    pub fn presume(&self, index: usize, today: &[Sighting]) -> Option<usize> {
        let is_unmoved = |earlier: &Sighting| today.iter().any(|it| it.hash == earlier.hash);
        let is_same = |earlier: &Sighting, later: &Sighting| {
            let all = self.known.iter().flat_map(|it| &it.crashes);
            let mut alike = all.filter(|it| it.has_same_stack(later));
            let is_other_line = earlier.line.is_some() && later.line.is_some();
            earlier.has_same_stack(later)
                && match earlier.has_same_line(later) {
                    true if alike
                        .clone()
                        .filter(|it| it.has_same_line(later))
                        .all(|it| it.hash == earlier.hash) =>
                    {
                        true
                    }
                    false if is_other_line => false,
                    _ => earlier.hash == later.hash && alike.all(is_unmoved),
                }
        };
        let crashes = &self.known[index].crashes;
        let mut found =
            (0..today.len()).filter(|&it| crashes.iter().any(|own| is_same(own, &today[it])));
        found.next().filter(|_| found.next().is_none())
    }
}
