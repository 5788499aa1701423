//! Files on their way to a new session: from the page, or from another session's other crash.

use std::collections::VecDeque;
use std::fs::{self, File, Permissions};
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use tempfile::TempDir;
use unflip_core::Mask;
use unflip_core::wire::FileInfo;

use super::room::Room;
use super::{Hub, Rejection};
use crate::drive::Inputs;
use crate::pair::Pair;

/// What file systems allow.
const NAME_BYTES: usize = 255;

/// A private folder that holds the files under their own names until the session has copied them.
struct Staging(TempDir);

impl Staging {
    fn new() -> Result<Self, Rejection> {
        let private = Permissions::from_mode(0o700);
        Ok(Self(
            tempfile::Builder::new()
                .prefix("unflip-")
                .permissions(private)
                .tempdir()?,
        ))
    }

    /// The name is only a label, kept since a target may go by the extension. It cannot be a path.
    fn create(&self, role: &str, name: &str) -> Result<(PathBuf, File), Rejection> {
        if ["", ".", ".."].contains(&name) || name.contains(['/', '\0']) || name.len() > NAME_BYTES
        {
            return Err(Rejection(format!(
                "the {role}'s name is not a plain file name; rename it"
            )));
        }
        let folder = self.0.path().join(role);
        fs::create_dir(&folder)?;
        let path = folder.join(name);
        let file = File::create_new(&path)?;
        Ok((path, file))
    }

    /// Blocks. Errors speak of the files by their names, since the folder means nothing to the user.
    fn submit(
        self,
        hub: &Hub,
        seed: Option<PathBuf>,
        crash: PathBuf,
        like: Option<&Room>,
    ) -> Result<Arc<Room>, Rejection> {
        let inputs = Inputs {
            seed,
            crash,
            options: hub.setup.pair_options.clone(),
        };
        hub.create(&inputs, like).map_err(|Rejection(message)| {
            let hide = |message: String, role| {
                message.replace(&format!("{}/{role}/", self.0.path().display()), "")
            };
            Rejection(["seed", "crash file"].into_iter().fold(message, hide))
        })
    }
}

pub struct Upload {
    staging: Staging,
    seed: Option<PathBuf>,
    crash: PathBuf,
    /// The unfinished files in order, each with the bytes that it lacks.
    unfinished: VecDeque<(File, u64)>,
}

impl Upload {
    pub fn begin(seed: Option<&FileInfo>, crash: &FileInfo) -> Result<Self, Rejection> {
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
        self.staging.submit(hub, self.seed, self.crash, None)
    }
}

/// Blocks. Makes a session for another crash that `room`'s search met, from its smallest candidate.
pub fn branch(hub: &Hub, room: &Room, hash: &str) -> Result<Arc<Room>, Rejection> {
    let mask = room
        .session
        .peek()
        .progress
        .other_crashes
        .get(hash)
        .cloned();
    let mask = mask.ok_or(Rejection::new("this session has met no such crash"))?;
    let (staging, header) = (Staging::new()?, room.session.header());
    let stage = |role, name: &str, mask: &Mask| {
        let (path, file) = staging.create(role, name)?;
        let mut out = BufWriter::new(file);
        room.session.pair().write_to(mask, &mut out)?;
        out.flush()?;
        Ok::<_, Rejection>(path)
    };
    let seed = header
        .seed_name
        .as_ref()
        .map(|name| stage("seed", name, &Mask::default()))
        .transpose()?;
    let crash = stage("crash file", &header.crash_name, &mask)?;
    let branch = staging.submit(hub, seed, crash, Some(room))?;
    let name = format!(
        "{} (other crash {})",
        header.crash_name,
        hash.get(..8).unwrap_or(hash)
    );
    branch
        .session
        .record([unflip_core::session::Event::Renamed { name }])?;
    Ok(branch)
}
