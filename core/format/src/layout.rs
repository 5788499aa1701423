//! What has been found in one file.

use std::collections::HashMap;
use std::ops::Range;

use super::field::{DerivedField, Rule, overlap};
use super::packed::Stream;

/// A guess with this many bits of evidence is unlikely to be chance, so others may build on it.
pub const STRONG: f64 = 12.0;

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// A record comes after the one that holds it.
    pub records: Vec<Record>,
    /// They may contradict each other.
    pub fields: Vec<DerivedField>,
    pub streams: Vec<Stream>,
}

/// A piece of a file that may be left out as a whole.
#[derive(Clone, Debug)]
pub struct Record {
    pub range: Range<usize>,
    /// What follows its length field, up to any padding.
    pub body: Range<usize>,
    /// The records of one list share this.
    pub list: usize,
    pub guess: usize,
    /// What must go with it, such as the data that a directory's entry points to.
    pub tied: Option<Range<usize>>,
}

impl Record {
    pub fn new(range: Range<usize>, body: Range<usize>, list: usize, guess: usize) -> Self {
        Self {
            range,
            body,
            list,
            guess,
            tied: None,
        }
    }
}

impl Layout {
    pub fn add(&mut self, guess: usize, place: Range<usize>, range: Range<usize>, rule: Rule) {
        self.fields.push(DerivedField {
            place,
            range,
            rule,
            guess,
        });
    }

    /// Returns its number.
    pub fn add_stream(&mut self, stream: Stream, guess: usize) -> usize {
        let number = self.streams.len();
        for piece in &stream.pieces {
            self.add(
                guess,
                piece.clone(),
                piece.end..piece.end,
                Rule::Packed { stream: number },
            );
        }
        self.streams.push(stream);
        number
    }

    pub fn has_stream_in(&self, range: &Range<usize>) -> bool {
        self.streams
            .iter()
            .any(|stream| overlap(&stream.span(), range))
    }

    /// Adds records that have no length field, and so can only go whole.
    pub fn add_list(&mut self, guess: usize, ranges: impl Iterator<Item = Range<usize>>) {
        let list = self.next_list();
        let record = |it: Range<usize>| Record::new(it.clone(), it.end..it.end, list, guess);
        self.records.extend(ranges.map(record));
    }

    /// A number for a list that is about to be added.
    pub fn next_list(&self) -> usize {
        let last = self.records.last();
        last.map_or(0, |last| self.records.len().max(last.list + 1))
    }
}

/// Fields that stand or fall together, such as the CRC of every chunk.
#[derive(Clone, Debug)]
pub struct Guess {
    /// By how many bits it explains the bytes better than chance does. It is infinite for what a
    /// format's standard says.
    pub evidence: f64,
    /// Set if its fields are those of another guess that are wrong in the crash file.
    pub wrong_copy_of: Option<usize>,
}

impl Guess {
    pub fn is_certain(&self) -> bool {
        self.evidence.is_infinite()
    }

    pub fn is_strong(&self) -> bool {
        self.evidence >= STRONG
    }
}

/// The guesses about a pair of files and all that they hold, so that a guess is tested only once.
#[derive(Default)]
pub struct Guesses {
    pub all: Vec<Guess>,
    numbers: HashMap<String, usize>,
}

impl Guesses {
    /// The number of the guess that `key` stands for, which has at least this much evidence.
    pub fn number(&mut self, key: String, evidence: f64) -> usize {
        let number = *self.numbers.entry(key).or_insert(self.all.len());
        if number == self.all.len() {
            self.all.push(Guess {
                evidence,
                wrong_copy_of: None,
            });
        }
        self.all[number].evidence = self.all[number].evidence.max(evidence);
        number
    }

    /// The guess for those fields of `right` that are wrong in the crash file.
    pub fn wrong_copy(&mut self, right: usize) -> usize {
        let number = self.number(format!("wrong {right}"), self.all[right].evidence);
        self.all[number].wrong_copy_of = Some(right);
        number
    }

    pub fn certain(&mut self) -> usize {
        self.number(String::new(), f64::INFINITY)
    }
}

/// The bits that it takes to name one of many choices, the likeliest of which has rank 0.
pub fn cost(rank: usize) -> f64 {
    1.0 + 1.5 * (1.0 + rank as f64).log2()
}
