//! Files that the page sends for a new session.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use unflip_core::wire::{FileInfo, Reverting};

use super::room::Room;
use super::staging::Staging;
use super::{Hub, Rejection};
use crate::pair::Pair;

pub struct Upload {
    staging: Staging,
    seed: Option<PathBuf>,
    crash: PathBuf,
    reverting: Reverting,
    /// The unfinished files in order, each with the bytes that it lacks.
    unfinished: VecDeque<(File, u64)>,
}

impl Upload {
    pub fn begin(
        seed: Option<&FileInfo>,
        crash: &FileInfo,
        reverting: Reverting,
    ) -> Result<Self, Rejection> {
        let staging = Staging::new()?;
        let mut unfinished = VecDeque::new();
        let mut expect = |role, FileInfo { name, size }: &FileInfo| {
            if *size == 0 {
                return Err(Rejection(format!(
                    "the {role} {name:?} is empty; choose another"
                )));
            }
            if *size > Pair::MAX_FILE_SIZE {
                let limit = Pair::MAX_FILE_SIZE >> 20;
                return Err(Rejection(format!(
                    "the {role} {name:?} is over the limit of {limit} MiB"
                )));
            }
            let (path, file) = staging.create(role, name)?;
            unfinished.push_back((file, *size));
            Ok(path)
        };
        let seed = seed.map(|seed| expect("seed", seed)).transpose()?;
        let crash = expect("crash file", crash)?;
        Ok(Self {
            staging,
            seed,
            crash,
            reverting,
            unfinished,
        })
    }

    pub fn take(&mut self, mut bytes: &[u8]) -> Result<(), Rejection> {
        while !bytes.is_empty() {
            let excess = || Rejection::new("the upload is longer than was announced");
            let (file, lacking) = self.unfinished.front_mut().ok_or_else(excess)?;
            let (ours, rest) = bytes.split_at((*lacking).min(bytes.len() as u64) as usize);
            file.write_all(ours)
                .map_err(|cause| Rejection(format!("cannot store the upload: {cause}")))?;
            *lacking -= ours.len() as u64;
            if *lacking == 0 {
                self.unfinished.pop_front();
            }
            bytes = rest;
        }
        Ok(())
    }

    pub fn is_complete(&self) -> bool {
        self.unfinished.is_empty()
    }

    /// Blocks.
    pub fn submit(self, hub: &Hub) -> Result<Arc<Room>, Rejection> {
        let options = hub.setup.pair_options.overridden(self.reverting);
        self.staging
            .submit(hub, self.seed, self.crash, options, None)
    }
}
