//! What lies at each address of a stopped process.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::module::{CodeAddress, Module, Modules};

/// How far below the stack pointer a function may reach before it moves the pointer.
const STACK_REACH: u64 = 64 << 10;

pub struct AddressSpace {
    pub mappings: Vec<Mapping>,
    pub executable: PathBuf,
}

/// One line of `/proc/PID/maps`.
#[derive(Clone)]
pub struct Mapping {
    pub range: Range<u64>,
    /// Such as `r-xp`.
    pub permissions: [u8; 4],
    pub file_offset: u64,
    pub inode: u64,
    pub path: PathBuf,
}

/// What a program counter points at.
pub enum CodeLocation {
    /// Code of a program or library, at this distance from the module's start.
    Code(Arc<Module>, u64),
    /// Code that the target generated, whose addresses mean nothing from one run to the next.
    Jit,
    /// Not code at all.
    Wild,
}

impl AddressSpace {
    pub fn of(thread: i32) -> io::Result<Self> {
        let text = read_proc(thread, "maps")?;
        Ok(Self {
            executable: std::fs::read_link(format!("/proc/{thread}/exe"))?,
            mappings: text
                .split(|&byte| byte == b'\n')
                .filter_map(Mapping::parse)
                .collect(),
        })
    }

    /// The programs and libraries whose code is mapped.
    pub fn code_files(&self) -> impl Iterator<Item = &Path> {
        let files = self.mappings.iter().filter(|it| it.is_code_file());
        files.map(|mapping| mapping.path.as_path())
    }

    pub fn mapping_at(&self, address: u64) -> Option<&Mapping> {
        self.mappings.iter().find(|it| it.range.contains(&address))
    }

    pub fn executable_at(&self, address: u64) -> Option<&Mapping> {
        self.mapping_at(address).filter(|it| it.is_executable())
    }

    pub fn locate(&self, address: u64, modules: &Modules) -> CodeLocation {
        (self.executable_at(address)).map_or(CodeLocation::Wild, |it| it.locate(address, modules))
    }

    pub fn code_at(&self, address: u64, is_return: bool, modules: &Modules) -> Option<CodeAddress> {
        match self.locate(address, modules) {
            CodeLocation::Code(module, offset) => Some(CodeAddress::new(module, offset, is_return)),
            _ => None,
        }
    }

    /// How far a module lies from the addresses in its file.
    pub fn bias(&self, module: &Module) -> Option<u64> {
        let (address, offset) = module.elf.as_ref()?.text?;
        let mut mappings = self
            .mappings
            .iter()
            .filter(|it| it.path == module.path && it.is_executable());
        mappings.find_map(|it| {
            let text = it.range.start + offset.checked_sub(it.file_offset)?;
            it.range.contains(&text).then(|| text.wrapping_sub(address))
        })
    }

    /// The part of the stack that is in use, even if the stack pointer has run off its end.
    pub fn stack_from(&self, stack_pointer: u64) -> Option<Range<u64>> {
        let mut writable = self.mappings.iter().filter(|mapping| mapping.is_writable());
        let stack = &writable
            .find(|mapping| mapping.range.end > stack_pointer)?
            .range;
        Some(stack.start.max(stack_pointer)..stack.end)
    }

    /// Whether a fault at `address` means that the stack has run out.
    pub fn is_past_stack_end(&self, address: u64, stack_pointer: u64) -> bool {
        address >= stack_pointer.saturating_sub(STACK_REACH)
            && self
                .stack_from(stack_pointer)
                .is_some_and(|stack| address < stack.start)
    }
}

impl Mapping {
    fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut next = || str::from_utf8(fields.next()?).ok();
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let (start, end) = next()?.split_once('-')?;
        let (permissions, file_offset, _device, inode) = (next()?, next()?, next()?, next()?);
        Some(Self {
            range: hex(start)?..hex(end)?,
            permissions: permissions.as_bytes().try_into().ok()?,
            file_offset: hex(file_offset)?,
            inode: inode.parse().ok()?,
            path: Path::new(OsStr::from_bytes(
                fields.next().unwrap_or_default().trim_ascii_start(),
            ))
            .into(),
        })
    }

    /// For an address in this mapping, which must be executable.
    pub fn locate(&self, address: u64, modules: &Modules) -> CodeLocation {
        if !self.is_code_file() && self.path.as_os_str() != "[vdso]" {
            return CodeLocation::Jit;
        }
        let module = modules.get(&self.path, self.inode);
        let file_offset = address - self.range.start + self.file_offset;
        let offset = (module.elf.as_ref())
            .and_then(|elf| Some(elf.address_of(file_offset)?.wrapping_sub(elf.base)));
        CodeLocation::Code(module, offset.unwrap_or(file_offset))
    }

    fn is_code_file(&self) -> bool {
        let path = self.path.as_os_str().as_bytes();
        let is_file = path.starts_with(b"/") && !path.ends_with(b" (deleted)");
        is_file && self.is_executable() && !self.is_shared()
    }

    pub fn is_writable(&self) -> bool {
        self.permissions[1] == b'w'
    }

    pub fn is_executable(&self) -> bool {
        self.permissions[2] == b'x'
    }

    pub fn is_shared(&self) -> bool {
        self.permissions[3] == b's'
    }
}

/// Reads one of a thread's files under `/proc` in few system calls, since every crash needs two.
pub fn read_proc(thread: i32, name: &str) -> io::Result<Vec<u8>> {
    let mut text = Vec::with_capacity(16 << 10);
    std::fs::File::open(format!("/proc/{thread}/{name}"))?
        .take(u64::MAX)
        .read_to_end(&mut text)?;
    Ok(text)
}

/// The processes that a thread has started, oldest first.
pub fn children(thread: i32) -> Vec<i32> {
    let list = read_proc(thread, &format!("task/{thread}/children")).unwrap_or_default();
    let list = String::from_utf8_lossy(&list);
    list.split(' ').filter_map(|id| id.parse().ok()).collect()
}
