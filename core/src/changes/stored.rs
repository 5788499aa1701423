//! A change list as JSON, which crosses the socket and is kept with every session.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Builder, ChangeList, Contents, Edit, Grain, Outline, Toward, Unit};

/// `edits` is a flat list of numbers. Each edit starts with the count of equal bytes before it.
/// Then come the flipped bits of one byte, or else a 0 and its lengths in the seed and crash file.
#[derive(Serialize, Deserialize)]
struct StoredChanges<E, O, C> {
    unit: Unit,
    toward: Toward,
    seed_length: u32,
    edits: E,
    #[serde(skip_serializing_if = "Option::is_none")]
    outline: Option<O>,
    /// Only on the wire. A session has the crash file beside its list.
    #[serde(skip_serializing_if = "Option::is_none")]
    contents: Option<C>,
}

struct EditNumbers<'a>(&'a [Edit]);

impl Serialize for EditNumbers<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut end = 0;
        serializer.collect_seq(self.0.iter().flat_map(|edit| {
            let equal = edit.column - std::mem::replace(&mut end, edit.columns().end);
            match edit.grain {
                Grain::Bits(bits) => [equal, bits.into(), 0, 0].into_iter().take(2),
                _ => [equal, 0, edit.old, edit.new].into_iter().take(4),
            }
        }))
    }
}

impl Serialize for ChangeList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = StoredChanges {
            unit: self.unit,
            toward: self.toward,
            seed_length: self.seed_length,
            edits: EditNumbers(&self.edits),
            outline: self.outline.as_ref(),
            contents: self.contents.as_ref(),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ChangeList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        rebuild(StoredChanges::deserialize(deserializer)?)
            .ok_or_else(|| de::Error::custom("these edits cannot be those of any two files"))
    }
}

fn rebuild(stored: StoredChanges<Vec<u32>, Outline, Contents>) -> Option<ChangeList> {
    let shrinks = matches!(stored.toward, Toward::Empty | Toward::EmptyThenFill(_));
    if shrinks && stored.seed_length > 0 {
        return None;
    }
    let mut builder = Builder::new(stored.unit, stored.toward);
    let mut seed_left = stored.seed_length;
    let mut numbers = stored.edits.iter().copied();
    while let Some(equal) = numbers.next() {
        builder.skip(equal as usize).ok()?;
        let old = match numbers.next()? {
            0 => {
                let (old, new) = (numbers.next()?, numbers.next()?);
                let comes_apart = old == new || old == 0 || new == 0;
                (comes_apart || stored.unit == Unit::Line).then_some(())?;
                builder.replace(old as usize, new as usize).ok()?;
                old
            }
            bits if stored.unit == Unit::Bit => {
                builder.flip(bits.try_into().ok()?).ok()?;
                1
            }
            _ => return None,
        };
        seed_left = seed_left.checked_sub(equal)?.checked_sub(old)?;
    }
    builder.skip(seed_left as usize).ok()?;
    let list = builder.finish().ok()?;
    let fits = stored
        .outline
        .as_ref()
        .is_none_or(|outline| outline.fits(list.places()));
    fits.then(|| {
        list.with_outline(stored.outline)
            .with_contents(stored.contents)
    })
}
