//! What unflip reads from the programs and libraries that a target maps.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use memchr::memmem::find;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol};
use unflip_core::signature::{Frame, MessagePlace, is_runtime_module};

use super::aarch64::Aarch64;
use super::code::{CallEnd, CallSite, ModuleCode};
use super::mapped::map;
use super::panic_site::PanicSite;
use super::symbols::Symbols;
use super::unwind_tables::UnwindTable;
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
    on_demand: OnDemand,
}

#[derive(Default)]
struct OnDemand {
    eh_frame: OnceLock<UnwindTable>,
    debug_frame: OnceLock<UnwindTable>,
    code: OnceLock<Option<ModuleCode>>,
    aarch64: OnceLock<Option<Aarch64>>,
    symbols: OnceLock<Mutex<Symbols>>,
    /// Every run with a known crash asks for these again, and each takes a whole function's code to find.
    call_sites: Mutex<HashMap<u64, Option<CallSite>>>,
    line_owners: Mutex<HashMap<LineInFunction, Option<String>>>,
}

/// An address in a function, and a file's name and line.
type LineInFunction = (u64, String, u32);

/// A place in a module's code, by the address that the file gives it. For a frame that made a
/// call it lies inside the call, since the return address may belong to the next line or function.
#[derive(Clone)]
pub struct CodeAddress {
    pub module: Arc<Module>,
    pub address: u64,
}

pub struct Elf {
    pub entry: u64,
    /// The address of the file's first byte.
    pub base: u64,
    segments: Vec<Segment>,
    /// The address of `.text`, and its place in the file.
    pub text: Option<(u64, u64)>,
    /// The address of the table through which the dynamic linker lists the loaded libraries.
    pub dynamic: Option<u64>,
    pub rust_panic: Option<PanicSite>,
    /// Whether it uses a sanitizer that reserves terabytes of address space.
    pub has_shadow_memory: bool,
    /// Whether rustc had a part in it, which it notes even in a stripped file.
    pub is_rust: bool,
    pub has_libfuzzer: bool,
    /// Whether AFL's `main` for a libFuzzer harness is linked into it.
    pub has_afl_driver: bool,
    pub has_leak_checker: bool,
    pub has_ubsan: bool,
    /// Whether musl is linked into it, as far as its symbols show.
    pub has_musl: bool,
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

    /// The modules that have been noted as loaded since the last call.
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
                on_demand: OnDemand::default(),
            })
        });
        module.clone()
    }
}

impl Module {
    pub fn eh_frame(&self) -> &UnwindTable {
        (self.on_demand.eh_frame).get_or_init(|| UnwindTable::eh_frame(&self.path))
    }

    pub fn debug_frame(&self) -> &UnwindTable {
        (self.on_demand.debug_frame).get_or_init(|| UnwindTable::debug_frame(&self.path))
    }

    /// `None` unless it is x86-64 code.
    pub fn code(&self) -> Option<&ModuleCode> {
        (self.on_demand.code)
            .get_or_init(|| ModuleCode::read(&self.path, self.unwound()))
            .as_ref()
    }

    fn aarch64(&self) -> Option<&Aarch64> {
        (self.on_demand.aarch64)
            .get_or_init(|| Aarch64::read(&self.path, self.unwound()))
            .as_ref()
    }

    fn unwound(&self) -> impl Iterator<Item = Range<u64>> {
        self.eh_frame().index.iter().map(|(code, _)| code.clone())
    }
}

impl CodeAddress {
    /// `offset` is the distance from the start of the module.
    pub fn new(module: Arc<Module>, offset: u64, is_return: bool) -> Self {
        let base = module.elf.as_ref().map_or(0, |elf| elf.base);
        let address = base.wrapping_add(offset).wrapping_sub(is_return.into());
        Self { module, address }
    }

    pub fn has_unwind_tables(&self) -> bool {
        let Self { module, address } = self;
        module.eh_frame().entry(*address).is_some()
            || module.debug_frame().entry(*address).is_some()
    }

    /// How a call of the function here can end. If `is_noreturn`, its call here is known not to
    /// return.
    pub fn call_end(&self, is_noreturn: bool) -> CallEnd {
        let Self { module, address } = self;
        match module.code() {
            Some(code) => code.call_end(*address, is_noreturn),
            None if module
                .aarch64()
                .is_some_and(|it| !it.can_return(*address, is_noreturn)) =>
            {
                CallEnd::Aborts
            }
            None => CallEnd::Returns,
        }
    }

    /// How many direct calls of the function here there are, up to two.
    pub fn callers(&self) -> Option<usize> {
        let Self { module, address } = self;
        match module.code() {
            Some(code) => code.callers(*address),
            None => module.aarch64()?.callers(*address),
        }
    }

    /// The instructions that lead up to the call here.
    pub fn call_site(&self) -> Option<CallSite> {
        let (mut known, address) = (lock(&self.module.on_demand.call_sites), self.address);
        let find = || self.module.code()?.call_site(address);
        known.entry(address).or_insert_with(find).clone()
    }

    /// The function that has `place`, going by that line's code in the function here.
    pub fn owner_of(&self, place: MessagePlace) -> Option<String> {
        let find = || {
            let instructions = self.module.code()?.instructions(self.address)?;
            let mut frames = instructions.iter().flat_map(|it| {
                let (module, address) = (self.module.clone(), it.ip());
                Self { module, address }.frames()
            });
            frames.find(|it| place.is_at(it))?.function
        };
        let mut known = lock(&self.module.on_demand.line_owners);
        let key = (self.address, place.file.into(), place.line);
        known.entry(key).or_insert_with(find).clone()
    }

    /// The function and line here, then each function that it is inlined in.
    pub fn frames(&self) -> Vec<Frame> {
        let Self { module, address } = self;
        // A runtime's debug files would give it frames that other machines do not see.
        let read = || Symbols::read(&module.path, !is_runtime_module(&module.name)).into();
        let mut frames = lock(module.on_demand.symbols.get_or_init(read)).frames(*address);
        let offset = address.wrapping_sub(module.elf.as_ref().map_or(0, |elf| elf.base));
        for frame in &mut frames {
            (frame.module, frame.offset) =
                (Some(module.name.clone()), Some(format!("{offset:#x}")));
        }
        frames
    }
}

impl PartialEq for CodeAddress {
    fn eq(&self, other: &Self) -> bool {
        (self.module.id, self.address) == (other.module.id, other.address)
    }
}

impl Elf {
    fn read(path: &Path) -> Option<Self> {
        let bytes = map(path)?;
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
            text: (elf.section_by_name(".text"))
                .and_then(|it| Some((it.address(), it.file_range()?.0))),
            dynamic: section(".dynamic").map(|(address, _)| address),
            rust_panic: PanicSite::find(&elf, is_rust),
            has_libfuzzer: has(".rodata", b"ERROR: libFuzzer:"),
            has_afl_driver: has(".rodata", b"INPUT_FILE1 [INPUT_FILE2"),
            has_leak_checker: has(".rodata", b"detected memory leaks"),
            has_ubsan: has(".dynstr", b"__ubsan_handle_"),
            has_musl: has(".strtab", b"\0__init_libc\0"),
            is_rust,
            has_shadow_memory: (elf.dynamic_symbols()).any(|symbol| {
                matches!(
                    symbol.name(),
                    Ok("__asan_init" | "__msan_init" | "__tsan_init" | "__hwasan_init")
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
