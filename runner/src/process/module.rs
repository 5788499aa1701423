//! What unflip reads from the programs and libraries that a target maps.
#![allow(unsafe_code)]

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use memchr::memmem::find;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol};

use super::panic_site::PanicSite;
use crate::util::sync::lock;

/// The modules that one worker's runs have loaded, and what all workers have read from them.
#[derive(Default)]
pub struct Modules {
    read: Arc<Mutex<ByPathAndInode>>,
    loaded: Mutex<HashSet<PathBuf>>,
}

type ByPathAndInode = HashMap<(PathBuf, u64), Arc<Module>>;

pub struct Module {
    /// Tells this module from the others of one engine.
    pub id: usize,
    pub path: PathBuf,
    pub name: String,
    /// None unless the file is readable ELF. Its addresses are those in the file, before loading.
    pub elf: Option<Elf>,
}

pub struct Elf {
    pub entry: u64,
    /// The address of the file's first byte.
    pub base: u64,
    segments: Vec<Segment>,
    /// The address and contents of the unwind tables.
    pub eh_frame: Option<(u64, Vec<u8>)>,
    /// The first address that each entry of `eh_frame` covers, and its place there. Made on first use.
    pub eh_frame_index: std::sync::OnceLock<Vec<(u64, usize)>>,
    /// The address of the table through which the dynamic linker lists the loaded libraries.
    pub dynamic: Option<u64>,
    pub rust_panic: Option<PanicSite>,
    /// Whether it uses a sanitizer that reserves terabytes of address space.
    pub has_shadow_memory: bool,
    /// Whether rustc had a part in it, which it notes even in a stripped file.
    pub is_rust: bool,
    pub has_libfuzzer: bool,
}

struct Segment {
    address: u64,
    file_offset: u64,
    file_size: u64,
}

impl Modules {
    pub fn for_another_worker(&self) -> Self {
        Self {
            read: self.read.clone(),
            ..Self::default()
        }
    }

    pub fn note_loaded<'a>(&self, paths: impl IntoIterator<Item = &'a Path>) {
        lock(&self.loaded).extend(paths.into_iter().map(Path::to_owned));
    }

    /// Those noted since the last call.
    pub fn take_loaded(&self) -> HashSet<PathBuf> {
        std::mem::take(&mut lock(&self.loaded))
    }

    pub fn of_file(&self, path: &Path) -> Arc<Module> {
        self.get(path, path.metadata().map_or(0, |file| file.ino()))
    }

    pub fn get(&self, path: &Path, inode: u64) -> Arc<Module> {
        let mut known = lock(&self.read);
        let id = known.len();
        let module = known.entry((path.into(), inode)).or_insert_with(|| {
            let name = path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            Arc::new(Module {
                id,
                path: path.into(),
                name,
                elf: Elf::read(path),
            })
        });
        module.clone()
    }
}

impl Elf {
    fn read(path: &Path) -> Option<Self> {
        let file = File::open(path).ok().filter(|_| path.is_absolute())?;
        // SAFETY: the map is only read, lasts for this call, and is of a file that is being
        // executed, so truncating it now would equally bring down the target.
        let bytes = unsafe { memmap2::Mmap::map(&file) }.ok()?;
        let elf = object::File::parse(&*bytes).ok()?;
        let segments: Vec<Segment> = (elf.segments())
            .map(|segment| {
                let (file_offset, file_size) = segment.file_range();
                Segment {
                    address: segment.address(),
                    file_offset,
                    file_size,
                }
            })
            .collect();
        let first = segments.first()?;
        let section = |name| {
            let section = elf.section_by_name(name)?;
            Some((section.address(), section.data().ok()?))
        };
        let has =
            |name, pattern: &[u8]| section(name).is_some_and(|(_, it)| find(it, pattern).is_some());
        let is_rust = has(".comment", b"rustc");
        Some(Self {
            entry: elf.entry(),
            base: first.address.wrapping_sub(first.file_offset),
            eh_frame: section(".eh_frame").map(|(address, data)| (address, data.to_vec())),
            eh_frame_index: std::sync::OnceLock::new(),
            dynamic: section(".dynamic").map(|(address, _)| address),
            rust_panic: PanicSite::find(&elf, is_rust),
            has_libfuzzer: has(".rodata", b"ERROR: libFuzzer:"),
            is_rust,
            has_shadow_memory: (elf.dynamic_symbols()).any(|symbol| {
                matches!(
                    symbol.name(),
                    Ok("__asan_init" | "__msan_init" | "__tsan_init")
                )
            }),
            segments,
        })
    }

    /// The address that the file gives to one of its bytes.
    pub fn address_of(&self, file_offset: u64) -> Option<u64> {
        self.segments.iter().find_map(|segment| {
            let within = file_offset.checked_sub(segment.file_offset)?;
            (within < segment.file_size).then(|| segment.address.wrapping_add(within))
        })
    }
}
