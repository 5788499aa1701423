//! AFL and AFL++: `out/<instance>/{queue,crashes,hangs}`, with the lineage in each file's name.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::afl_setup::AflSetup;
use super::{aflnet, children, libafl, name_of};

/// What a name such as `id:000004,sync:other,src:000012+000034,op:splice` says.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Name {
    id: u32,
    sources: Vec<u32>,
    /// The instance whose queue the sources are in, if not this one.
    sync: Option<String>,
    /// What the file was called before this run took it in.
    original: Option<String>,
}

impl Name {
    pub fn parse(name: &str) -> Option<Self> {
        // Artifact stores and Windows turn `:` into `_`.
        fn value<'a>(item: &'a str, key: &str) -> Option<&'a str> {
            item.strip_prefix(key)?.strip_prefix([':', '_'])
        }
        let number = |text: &str| {
            let digits = text.split(|it: char| !it.is_ascii_digit()).next()?;
            digits.parse().ok().filter(|_| digits.len() >= 6)
        };
        let mut parsed = Self {
            id: number(value(name, "id")?)?,
            ..Self::default()
        };
        let mut rest = name;
        while let Some((_, tail)) = rest.split_once(',') {
            rest = tail;
            let item = tail.split(',').next().unwrap_or(tail);
            if let Some(original) = value(tail, "orig") {
                parsed.original = Some(original.to_owned());
                break;
            } else if let Some(sources) = value(item, "src") {
                parsed.sources = sources.split('+').filter_map(number).collect();
            } else if let Some(instance) = value(item, "sync") {
                parsed.sync = Some(instance.to_owned());
            }
        }
        Some(parsed)
    }

    /// The name that the file had before a resumed run gave it a new number.
    fn earlier(&self) -> Option<Self> {
        Self::parse(self.original.as_deref()?)
    }
}

/// Whether `folder` has AFL's layout, which other fuzzers use too.
pub fn is_instance(folder: &Path) -> bool {
    let has = |name| folder.join(name).exists();
    has_records(folder) || has("queue") && has("crashes") || aflnet::is_instance(folder)
}

fn has_records(instance: &Path) -> bool {
    let records = ["fuzzer_stats", "fuzzer_setup"];
    records.iter().any(|it| instance.join(it).is_file())
}

/// Whether an afl-fuzz saved `file`, so that its way to run a target applies.
pub fn is_its_file(file: &Path) -> bool {
    Name::parse(&name_of(file)).is_some()
        || instance_of(file).is_some_and(has_records) && !libafl::is_its_file(file)
}

/// Whether `name` is `kind`, AFLNet's name for it, or a copy that a resumed run has put aside.
pub fn is_folder_of(kind: &str, name: &str) -> bool {
    let name = name.strip_prefix(aflnet::PREFIX).unwrap_or(name);
    name.strip_prefix(kind)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The folder of the files that the instance's crashes were made from.
pub fn queue_folder(instance: &Path) -> PathBuf {
    match aflnet::is_instance(instance) {
        true => instance.join(format!("{}queue", aflnet::PREFIX)),
        false => instance.join("queue"),
    }
}

/// The instance that holds `file`, a crash or a queue entry.
pub fn instance_of(file: &Path) -> Option<&Path> {
    file.ancestors().nth(2).filter(|folder| is_instance(folder))
}

/// The `-i` folder, which has the first seeds as they were before trimming. AFLNet's cannot be
/// replayed.
pub fn input_folder(instance: &Path) -> Option<PathBuf> {
    let folder = AflSetup::read(&instance.join("queue")).input_folder();
    folder.filter(|_| !aflnet::is_instance(instance))
}

/// The number in a name such as `RECORD:000002,cnt:000017`, which `AFL_PERSISTENT_RECORD` gives to
/// each of the inputs that one process ran before it crashed.
pub fn record_number(name: &str) -> Option<&str> {
    let rest = name.strip_prefix("RECORD")?.strip_prefix([':', '_'])?;
    let (number, _) = rest.split_once(",cnt")?;
    (!number.is_empty() && number.bytes().all(|it| it.is_ascii_digit())).then_some(number)
}

/// The queues read so far, by instance.
#[derive(Default)]
pub struct Queues(HashMap<PathBuf, Queue>);

#[derive(Default)]
struct Queue {
    by_id: HashMap<u32, PathBuf>,
    /// A resumed run may number the queue afresh, while older names keep the numbers of before.
    by_earlier_id: HashMap<u32, PathBuf>,
    /// A resumed run does not record the earlier numbers of these.
    first_seeds: Vec<PathBuf>,
    /// Whether it has taken in files from another instance, which may have other seeds.
    has_synced: bool,
}

/// Where a name says that its file came from.
enum Ancestry<'a> {
    FirstSeed(String),
    Mutation {
        sources: Vec<u32>,
        queue: &'a Queue,
        /// Whether the numbers are, or may be, those from before a resume.
        is_earlier: bool,
        may_be_earlier: bool,
    },
}

impl Queues {
    /// The files that `file` may have been made from.
    pub fn parents(&mut self, file: &Path) -> Vec<PathBuf> {
        match self.origin(file) {
            None => Vec::new(),
            Some(Ancestry::FirstSeed(name)) => {
                let seed = instance_of(file)
                    .and_then(input_folder)
                    .map(|it| it.join(name));
                Vec::from_iter(seed.filter(|seed| seed.is_file()))
            }
            Some(Ancestry::Mutation {
                sources,
                queue,
                may_be_earlier,
                ..
            }) => {
                let mut parents = Vec::new();
                for id in &sources {
                    parents.extend(queue.by_id.get(id).cloned());
                    match queue.by_earlier_id.get(id) {
                        _ if !may_be_earlier => {}
                        Some(parent) => parents.push(parent.clone()),
                        None => parents.extend_from_slice(&queue.first_seeds),
                    }
                }
                parents
            }
        }
    }

    /// The name, in the `-i` folder, of the seed that `file` descends from. Of a splice's two
    /// parents the first is followed, since that is the one that was being mutated.
    pub fn original_seed(&mut self, file: &Path) -> Option<String> {
        let (mut file, mut seen) = (file.to_owned(), HashSet::new());
        while seen.insert(file.clone()) {
            file = match self.origin(&file)? {
                Ancestry::FirstSeed(name) => return Some(name),
                Ancestry::Mutation {
                    sources,
                    queue,
                    is_earlier,
                    may_be_earlier,
                } => {
                    match (sources.first()?, &queue.first_seeds[..]) {
                        (id, _) if !may_be_earlier => queue.by_id.get(id)?.clone(),
                        (_, [only]) if !queue.has_synced => only.clone(),
                        // A first seed has lost its earlier number, so nothing tells which it was.
                        (id, _) if is_earlier => queue.by_earlier_id.get(id)?.clone(),
                        _ => return None,
                    }
                }
            };
        }
        None
    }

    fn origin(&mut self, file: &Path) -> Option<Ancestry<'_>> {
        let (name, instance) = (Name::parse(&name_of(file))?, instance_of(file)?);
        let is_put_aside = file
            .parent()
            .is_some_and(|folder| name_of(folder).contains('.'));
        let (name, is_earlier) = name
            .earlier()
            .map_or((name, is_put_aside), |name| (name, true));
        if let Some(original) = name.original {
            return Some(Ancestry::FirstSeed(original));
        }
        let owner = name
            .sync
            .as_ref()
            .map_or(instance.to_owned(), |other| instance.with_file_name(other));
        let queue = self
            .0
            .entry(owner)
            .or_insert_with_key(|owner| Queue::read(owner));
        Some(Ancestry::Mutation {
            // Nothing says whether the other instance has been resumed since.
            may_be_earlier: (is_earlier || name.sync.is_some()) && !queue.by_earlier_id.is_empty(),
            is_earlier: is_earlier && name.sync.is_none(),
            sources: name.sources,
            queue,
        })
    }
}

impl Queue {
    fn read(instance: &Path) -> Self {
        let mut queue = Self::default();
        for path in children(&queue_folder(instance)) {
            let Some(name) = Name::parse(&name_of(&path)) else {
                continue;
            };
            queue.has_synced |=
                name.sync.is_some() || name.earlier().is_some_and(|it| it.sync.is_some());
            match name.earlier() {
                Some(earlier) => drop(queue.by_earlier_id.insert(earlier.id, path.clone())),
                None if name.original.is_some() => queue.first_seeds.push(path.clone()),
                None => {}
            }
            queue.by_id.insert(name.id, path);
        }
        queue
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_their_lineage_with_either_separator() {
        for separator in [":", "_"] {
            let parse = |name: &str| Name::parse(&name.replace(':', separator)).unwrap();
            assert_eq!(
                parse("id:000001,sig:11,src:000012+000034,time:2,op:splice").sources,
                [12, 34]
            );
            assert_eq!(parse("id:000001,sig:11,src:000007.png").sources, [7]);
            let synced = parse("id:000009,sync:my_other,src:000003,+cov");
            assert_eq!(
                (synced.sync.as_deref(), synced.sources),
                (Some("my_other"), vec![3])
            );
        }
    }

    #[test]
    fn all_after_orig_is_free_text() {
        let name = Name::parse("id:000000,time:0,orig:my seed,src:000005.bin").unwrap();
        assert_eq!(
            (name.original.as_deref(), name.sources),
            (Some("my seed,src:000005.bin"), vec![])
        );
        assert_eq!(Name::parse("id_000003_11").map(|name| name.id), Some(3));
        assert_eq!(Name::parse("id_rsa"), None);
    }
}
