//! New values for the bytes of a file that has no seed.
//!
//! A mask over [`Toward::EmptyThenFill`] may go on past the list's own changes. First come switches,
//! each of which turns off one guess at derived fields. Then come eight *flips* for each place, one
//! for each bit of its value. So any file that is no longer than the crash file is a mask, and the
//! journal, the wire and the cache need to know nothing else. A flip of a byte that is blank or
//! absent has no effect.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{ChangeList, Toward, Unit};
use crate::Mask;

/// The search is not shown a larger file, because a page would have to load all of it.
pub const MOST_CONTENTS: usize = 16 << 20;
const SWITCHES: u32 = 1024;

/// What a search with no seed needs to know of the crash file to choose new values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contents {
    /// The byte of each place.
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    pub bytes: Vec<u8>,
    /// The places that are recomputed in each candidate.
    pub derived: Mask,
    /// Where each member and each stream's contents start.
    pub borders: Vec<u32>,
    /// The guesses that may be turned off, each with its number and its places.
    pub guesses: Vec<(u32, Mask)>,
}

fn to_base64<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    let text = String::deserialize(deserializer)?;
    BASE64_STANDARD.decode(text).map_err(de::Error::custom)
}

#[doc(hidden)]
impl ChangeList {
    /// Whether the search would look at [`Contents`], if it had them.
    pub fn takes_contents(&self) -> bool {
        let shrinks = matches!(self.toward, Toward::Empty | Toward::EmptyThenFill(_));
        shrinks
            && self.unit == Unit::Byte
            && self.outline.is_some()
            && self.places() as usize <= MOST_CONTENTS
    }

    /// Contents that do not fit the list are left out.
    pub fn with_contents(self, contents: Option<Contents>) -> Self {
        let places = self.places();
        let fits = |it: &Contents| {
            let mut guesses = it.guesses.iter();
            it.bytes.len() == places as usize && guesses.all(|(_, own)| own.fits(places))
        };
        let contents = contents.filter(|it| self.takes_contents() && fits(it));
        Self { contents, ..self }
    }

    pub(crate) fn contents(&self) -> Option<&Contents> {
        self.contents.as_ref()
    }

    /// Every index of a mask lies below this.
    pub fn capacity(&self) -> u32 {
        match self.can_rewrite() {
            true => self.first_flip() + 8 * self.places(),
            false => self.len(),
        }
    }

    pub fn is_crash_file(&self, mask: &Mask) -> bool {
        *mask == Mask::full(self.len())
    }

    /// How many of the list's own changes `mask` keeps. A search makes this as small as it can.
    pub fn weight(&self, mask: &Mask) -> u32 {
        mask.intersection(&Mask::full(self.len())).len()
    }

    /// `mask` less the values of places that it does not keep.
    pub fn without_stray_values(&self, mask: &Mask) -> Mask {
        self.edited(mask, &Mask::full(self.places()).without(mask), &[])
    }

    /// Whether `mask` has the fields of this guess left as plain bytes.
    pub fn turns_off(&self, mask: &Mask, guess: usize) -> bool {
        guess < SWITCHES as usize && mask.contains(self.len() + guess as u32)
    }

    pub(crate) fn switch(&self, guess: u32) -> Option<Mask> {
        let switch = self.len() + guess.min(SWITCHES);
        (guess < SWITCHES && self.can_rewrite()).then(|| Mask::from(switch..switch + 1))
    }

    pub(crate) fn can_rewrite(&self) -> bool {
        matches!(self.toward, Toward::EmptyThenFill(_)) && self.takes_contents()
    }

    /// The value that `mask` gives to `place`, which it must keep. It takes [`Contents`].
    pub(crate) fn byte(&self, mask: &Mask, place: u32) -> u8 {
        let own = self.contents().map_or(0, |it| it.bytes[place as usize]);
        match self.toward {
            Toward::EmptyThenFill(fill) if !mask.contains(self.places() + place) => fill,
            _ => {
                let first = self.first_flip() + 8 * place;
                let flips = mask.iter_from(first).take_while(|&flip| flip < first + 8);
                flips.fold(own, |byte, flip| byte ^ 1 << (flip - first))
            }
        }
    }

    /// `mask` with the places of `cut` gone, and with these values for other places.
    pub(crate) fn edited(&self, mask: &Mask, cut: &Mask, writes: &[(u32, u8)]) -> Mask {
        let (Toward::EmptyThenFill(fill), Some(contents)) = (self.toward, self.contents()) else {
            return mask.without(&cut.union(&self.values_of(cut)));
        };
        let touched = cut.union(&writes.iter().map(|&(place, _)| place).collect());
        let flips = touched.ranges().map(|run| self.flips_of(run));
        let lost = Mask::from_ranges(flips).union(&self.values_of(&touched));
        let valued = (writes.iter()).filter(|&&(place, byte)| byte != fill && !cut.contains(place));
        let gained = valued.flat_map(|&(place, byte)| {
            let bits = byte ^ contents.bytes[place as usize];
            let flips = self.flips_of(place..place + 1).zip(0..8);
            let flips = flips.filter(move |(_, bit)| bits >> bit & 1 == 1);
            flips.map(|(flip, _)| flip).chain([self.places() + place])
        });
        mask.without(&lost.union(cut)).union(&gained.collect())
    }

    /// The places whose values `mask` changes, in rising order, each with the bits that it flips.
    pub(super) fn rewritten(&self, mask: &Mask) -> Vec<(u32, u8)> {
        let mut rewritten: Vec<(u32, u8)> = Vec::new();
        for (place, bit) in self.flips_in(mask) {
            match rewritten.last_mut() {
                Some((last, bits)) if *last == place => *bits |= 1 << bit,
                _ => rewritten.push((place, 1 << bit)),
            }
        }
        rewritten
            .retain(|&(place, _)| mask.contains(place) && mask.contains(self.places() + place));
        rewritten
    }

    /// The place and the bit of each flip in `mask`.
    pub(super) fn flips_in<'a>(&self, mask: &'a Mask) -> impl Iterator<Item = (u32, u32)> + 'a {
        let first = self.first_flip();
        let flips = mask.iter_from(first).map(move |flip| flip - first);
        flips.map(|flip| (flip / 8, flip % 8))
    }

    fn flips_of(&self, places: Range<u32>) -> Range<u32> {
        self.first_flip() + 8 * places.start..self.first_flip() + 8 * places.end
    }

    fn first_flip(&self) -> u32 {
        self.len() + SWITCHES
    }
}
