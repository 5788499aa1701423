//! What unflip reads from the programs and libraries that a target maps.
#![allow(unsafe_code)]
#![cfg_attr(not(tracer), allow(dead_code))]

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol};
use regex::bytes::Regex;

use super::panic_site::PanicSite;
use crate::util::sync::lock;

static LIBFUZZER_MESSAGE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"ERROR:\x20libFuzzer:").expect("the pattern is valid"));

/// Every module met so far, by path and inode.
#[derive(Default)]
pub(crate) struct Modules(Mutex<HashMap<(PathBuf, u64), Arc<Module>>>);

pub(crate) struct Module {
    /// Tells this module from the others of one engine.
    pub id: usize,
    pub path: PathBuf,
    pub name: String,
    /// None unless the file is readable ELF. Its addresses are those in the file, before loading.
    pub elf: Option<Elf>,
}

pub(crate) struct Elf {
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
    pub fn of_file(&self, path: &Path) -> Arc<Module> {
        self.get(path, path.metadata().map_or(0, |file| file.ino()))
    }

    pub fn get(&self, path: &Path, inode: u64) -> Arc<Module> {
        let mut known = lock(&self.0);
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
        let is_rust = (elf
            .section_by_name(".comment")
            .and_then(|section| section.data().ok()))
        .is_some_and(|notes| {
            notes
                .split(|&byte| byte == 0)
                .any(|note| note.starts_with(b"rustc"))
        });
        Some(Self {
            entry: elf.entry(),
            base: first.address.wrapping_sub(first.file_offset),
            eh_frame: (elf.section_by_name(".eh_frame"))
                .and_then(|section| Some((section.address(), section.data().ok()?.to_vec()))),
            eh_frame_index: std::sync::OnceLock::new(),
            dynamic: elf
                .section_by_name(".dynamic")
                .map(|section| section.address()),
            rust_panic: PanicSite::find(&elf, is_rust),
            has_libfuzzer: (elf
                .section_by_name(".rodata")
                .and_then(|section| section.data().ok()))
            .is_some_and(|text| LIBFUZZER_MESSAGE.is_match(text)),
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
