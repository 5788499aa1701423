//! Makes the contents, the change list and the structure for a choice of guesses.

use std::collections::BTreeSet;
use std::ops::Range;

use unflip_core::ChangeList;
use unflip_core::changes::{Builder, NodeRole, Outline, Toward, Unit};

use super::parts::{Survey, SurveyedPart};
use super::sections::{Section, StoredStructure};
use super::twins::{self, Alignment, Matched, Twin};
use super::{seeded, seedless};
use crate::{Guess, Rule, without_conflicts};

/// All that has been found, and which of it is worth testing.
pub struct Proposal<'a> {
    survey: Survey<'a>,
    /// For each part with a seed and fields.
    matched: Vec<Option<Matched>>,
    toward: Toward,
    unit: Unit,
    guesses: BTreeSet<usize>,
}

pub struct AssembledContents {
    pub seed: Vec<u8>,
    pub crash: Vec<u8>,
    pub changes: ChangeList,
    /// `None` if no field is derived, so that there is at most a tree.
    pub structure: Option<StoredStructure>,
    /// Only with no seed.
    pub records: Vec<GuessedRecord>,
}

/// The columns of a record, and then those of anything that must go with it.
pub struct GuessedRecord {
    pub ranges: Vec<Range<u32>>,
    pub guess: usize,
}

fn narrow(range: &Range<usize>, base: usize) -> Range<u32> {
    (base + range.start) as u32..(base + range.end) as u32
}

impl<'a> Proposal<'a> {
    pub fn new(
        outermost: Vec<SurveyedPart<'a>>,
        (toward, unit): (Toward, Unit),
        may_unpack: bool,
    ) -> Self {
        let mut survey = Survey::of(outermost, may_unpack);
        if let Toward::Fill(_) = toward {
            survey.hide_inner_names();
        }
        // Blanking changes no length, but for that of a stream once it is packed again.
        let keeps_length =
            matches!(toward, Toward::Fill(_)) && survey.parts.iter().all(|it| it.codec.is_none());
        let match_part = |part: &SurveyedPart| {
            let seed = part
                .seed
                .as_ref()
                .filter(|_| !part.in_seed.fields.is_empty())?;
            Some(twins::match_fields(part, seed, &survey.guesses))
        };
        let mut matched: Vec<_> = survey.parts.iter().map(match_part).collect();
        let layouts = survey.parts.iter().map(|part| &part.in_crash);
        let mut kept: BTreeSet<_> = if toward == Toward::Seed {
            let parts = survey.parts.iter().zip(&matched);
            seeded::useful_guesses(
                parts.filter_map(|(part, it)| part.seed.as_deref().zip(it.as_ref())),
                &survey.guesses,
            )
        } else {
            let fields = layouts.flat_map(|layout| &layout.fields);
            fields
                .filter(|field| !keeps_length || field.rule.is_sum())
                .map(|field| field.guess)
                .collect()
        };
        // Wrong fields are guesses of their own. They are tested in another way.
        let wrong = matched
            .iter_mut()
            .flatten()
            .flat_map(|it| &mut it.twins)
            .filter(|twin| twin.is_wrong);
        for field in wrong.filter_map(|twin| Some(&mut twin.seed.as_mut()?.field)) {
            field.guess = survey.guesses.wrong_copy(field.guess);
            kept.insert(field.guess);
        }
        Self {
            survey,
            matched,
            toward,
            unit,
            guesses: kept,
        }
    }

    /// Those that are worth testing.
    pub fn guesses(&self) -> &BTreeSet<usize> {
        &self.guesses
    }

    pub fn guess(&self, number: usize) -> &Guess {
        &self.survey.guesses.all[number]
    }

    /// The bytes of the crash file, or of its members, and of each stream in it.
    pub fn contents(&self) -> impl Iterator<Item = &[u8]> {
        self.survey.parts.iter().map(|part| &part.crash[..])
    }

    pub fn is_limited(&self) -> bool {
        self.survey.is_limited
    }

    pub fn opens_streams(&self) -> bool {
        self.survey.parts.iter().any(|part| part.codec.is_some())
    }

    /// The crash file with zeros for the streams that are opened in it. `None` if there are none, or
    /// if they are an archive's members, whose headers are only found by opening them.
    pub fn with_streams_blanked(&self) -> Option<Vec<u8>> {
        let file = self
            .survey
            .parts
            .first()
            .filter(|it| it.member.is_none() && !it.opened.is_empty())?;
        let mut bytes = file.crash.to_vec();
        for opened in &file.opened {
            let stream = Some(&file.in_crash.streams[opened.crash]).filter(|it| !it.is_member)?;
            stream
                .pieces
                .iter()
                .for_each(|piece| bytes[piece.clone()].fill(0));
        }
        Some(bytes)
    }

    /// `None` if there is nothing to revert, or too much.
    pub fn assemble(&self, kept: &BTreeSet<usize>) -> Option<AssembledContents> {
        match self.toward {
            Toward::Seed => self.with_seed(kept),
            _ => self.without_seed(kept),
        }
    }

    fn with_seed(&self, kept: &BTreeSet<usize>) -> Option<AssembledContents> {
        let mut builder = Builder::new(self.unit, self.toward);
        let (mut seed, mut crash, mut sections, mut twins) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let is_kept = |twin: &Twin| {
            twin.sides()
                .take(1)
                .all(|side| kept.contains(&side.field.guess))
        };
        for (part, matched) in self.survey.parts.iter().zip(&self.matched) {
            let old = part.seed.as_deref()?;
            let laid = matched
                .as_ref()
                .map(|matched| seeded::lay(old, matched, is_kept));
            let new = laid.as_ref().map_or(&part.crash[..], |laid| &laid.crash);
            let whole = [(0, 0), (old.len(), new.len())];
            for [from, to] in laid
                .as_ref()
                .map_or(&whole[..], |laid| &laid.anchors)
                .array_windows()
            {
                builder
                    .add(old.get(from.0..to.0)?, new.get(from.1..to.1)?)
                    .ok()?;
            }
            let splices = laid
                .iter()
                .map(|it| &it.splices)
                .chain(matched.iter().map(|it| &it.splices));
            sections.push(Section {
                member: part.member.clone(),
                codec: part.codec,
                seed: seed.len()..seed.len() + old.len(),
                crash: crash.len()..crash.len() + new.len(),
                fields: Vec::new(),
                to_crash_file: splices.map(|splices| splices.undone()).collect(),
            });
            seed.extend_from_slice(old);
            crash.extend_from_slice(new);
            twins.push(laid.map_or_else(Vec::new, |laid| laid.twins));
        }
        let changes = builder.finish().ok()?;

        let (alignment, mut wrong, mut lone) =
            (Alignment(Some(&changes)), BTreeSet::new(), Vec::new());
        for (section, twins) in sections.iter_mut().zip(&twins) {
            let bases = (section.seed.start, section.crash.start);
            let at = |seed: usize, crash: usize| {
                changes
                    .column_at(seed as u32, crash as u32)
                    .map(|it| it as usize)
            };
            let columns = at(bases.0, bases.1)?..at(section.seed.end, section.crash.end)?;
            let fields = twins
                .iter()
                .filter_map(|twin| seeded::in_columns(twin, &alignment, bases, &columns));
            let fields = without_conflicts(fields.collect(), &self.survey.guesses);
            let offset = &|column: usize| changes.offsets(column as u32).0 as usize - bases.0;
            let contents =
                &|part: usize| self.survey.parts[part].seed.as_deref().unwrap_or_default();
            if !fields.is_empty() {
                section.fields =
                    seeded::without_strays(fields, &seed[section.seed.clone()], offset, contents)?;
            }
            for twin in twins {
                let (side, base, in_seed) = match (&twin.seed, &twin.crash) {
                    (Some(side), None) => (side, bases.0, true),
                    (None, Some(side)) => (side, bases.1, false),
                    (side, _) => {
                        wrong.extend(
                            side.iter()
                                .filter(|_| twin.is_wrong)
                                .map(|side| side.field.guess),
                        );
                        continue;
                    }
                };
                let record = side
                    .record
                    .iter()
                    .map(|record| seeded::columns(&alignment, record, base, in_seed));
                lone.extend(
                    record.flat_map(|columns| changes.within(narrow(&columns, 0)).ranges().next()),
                );
            }
        }
        // Inserted and deleted records go whole, or not at all.
        let list = (!lone.is_empty()).then(|| (0..changes.len(), NodeRole::List));
        let nodes: Vec<_> = list
            .into_iter()
            .chain(lone.into_iter().map(|record| (record, NodeRole::Record)))
            .collect();
        let outline = (!nodes.is_empty()).then(|| Outline::new(nodes, Vec::new(), true));
        let structure = stored(sections, wrong.into_iter().collect());
        Some(AssembledContents {
            seed,
            crash,
            changes: changes.with_outline(outline),
            structure,
            records: Vec::new(),
        })
    }

    fn without_seed(&self, kept: &BTreeSet<usize>) -> Option<AssembledContents> {
        let mut builder = Builder::new(self.unit, self.toward);
        let (mut seed, mut crash, mut sections) = (Vec::new(), Vec::new(), Vec::<Section>::new());
        let (mut nodes, mut ties, mut records, mut streams) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let (parts, mut text_left) = (&self.survey.parts, seedless::MOST_TEXT);
        let shrinks = !matches!(self.toward, Toward::Fill(_));
        for part in parts {
            let (laid, base) = (seedless::lay(part, kept), crash.len());
            let stand_in = self.toward.stand_in(&laid.crash, self.unit);
            builder.add(&stand_in, &laid.crash).ok()?;
            if part.codec.is_none() && part.member.is_some() {
                nodes.push((narrow(&(0..laid.crash.len()), base), NodeRole::Record));
            }
            let tree = if shrinks {
                laid.tree(parts.len() == 1, &mut text_left)
            } else {
                Vec::new()
            };
            nodes.extend(
                tree.iter()
                    .map(|(range, role)| (narrow(range, base), *role)),
            );
            for record in &laid.records {
                let ranges: Vec<_> = [&record.range]
                    .into_iter()
                    .chain(&record.tied)
                    .map(|it| narrow(it, base))
                    .collect();
                ties.extend(ranges.get(1).map(|tied| (ranges[0].clone(), tied.clone())));
                records.push(GuessedRecord {
                    ranges,
                    guess: record.guess,
                });
            }
            streams.extend(
                laid.streams
                    .iter()
                    .map(|(span, part)| (narrow(span, base), *part)),
            );
            let fields = laid.fields.iter();
            sections.push(Section {
                member: part.member.clone(),
                codec: part.codec,
                seed: seed.len()..seed.len() + stand_in.len(),
                crash: base..base + laid.crash.len(),
                fields: fields
                    .map(|field| field.moved(|at| base + at, |at| base + at))
                    .collect(),
                to_crash_file: vec![laid.splices.undone()],
            });
            seed.extend(stand_in);
            match crash.is_empty() {
                true => crash = laid.crash,
                false => crash.extend(laid.crash),
            }
        }
        let members = sections
            .iter()
            .take_while(|it| it.codec.is_none() && it.member.is_some());
        nodes.splice(
            ..0,
            members
                .last()
                .map(|last| (0..last.crash.end as u32, NodeRole::List)),
        );
        ties.extend(
            streams
                .into_iter()
                .map(|(span, part)| (span, narrow(&sections[part].crash, 0))),
        );
        ties.retain(|(holder, tied)| !holder.is_empty() && !tied.is_empty());
        let mut fields = sections.iter().flat_map(|section| &section.fields);
        let has_records =
            !records.is_empty() || fields.any(|field| matches!(field.rule, Rule::Length { .. }));
        let outline = shrinks.then(|| Outline::new(nodes, ties, has_records));
        let changes = builder.finish().ok()?.with_outline(outline);
        Some(AssembledContents {
            seed,
            crash,
            changes,
            structure: stored(sections, Vec::new()),
            records,
        })
    }
}

fn stored(sections: Vec<Section>, wrong: Vec<usize>) -> Option<StoredStructure> {
    let has_fields = sections.iter().any(|section| !section.fields.is_empty());
    has_fields.then_some(StoredStructure { sections, wrong })
}
