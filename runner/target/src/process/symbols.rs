//! Names for addresses that GDB never sees, such as those in a sanitizer's report.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use addr2line::{Loader, demangle_auto};
use object::{Object, ObjectSymbol, SymbolKind};
use unflip_core::signature::Frame;

use super::mapped::map;
use crate::util::random::hex;

const DEBUG_FOLDER: &str = "/usr/lib/debug";

pub struct Symbols {
    lines: Option<Loader>,
    /// The start, size and mangled name of each function, in order.
    functions: Vec<(u64, u64, String)>,
    file_names: BTreeSet<PathBuf>,
}

impl Symbols {
    /// With `debug_files`, also from the separate file that the module's link or build id names.
    pub fn read(module: &Path, debug_files: bool) -> Self {
        let separate = debug_files.then(|| debug_file(module)).flatten();
        let path = separate.as_deref().unwrap_or(module);
        let bytes = map(path);
        let elf = bytes.as_deref().and_then(|it| object::File::parse(it).ok());
        let symbols = elf
            .iter()
            .flat_map(|elf| elf.symbols().chain(elf.dynamic_symbols()));
        let mut functions: Vec<_> = symbols
            .filter(|it| it.kind() == SymbolKind::Text && it.size() > 0)
            .filter_map(|it| Some((it.address(), it.size(), it.name().ok()?.to_owned())))
            .collect();
        functions.sort_unstable();
        let files = elf.iter().flat_map(|elf| elf.symbols());
        let files = files.filter(|it| it.kind() == SymbolKind::File);
        Self {
            file_names: files
                .filter_map(|it| Some(it.name().ok()?.into()))
                .collect(),
            lines: Loader::new(path).ok(),
            functions,
        }
    }

    /// The function and line at an address of the file, then each function that it is inlined in.
    /// There is always one frame, even if nothing is known of it.
    pub fn frames(&self, address: u64) -> Vec<Frame> {
        let mut frames = Vec::new();
        let mut found = self
            .lines
            .as_ref()
            .and_then(|it| it.find_frames(address).ok());
        while let Some(frame) = found.as_mut().and_then(|it| it.next().ok()?) {
            let (function, place) = (frame.function.as_ref(), frame.location.as_ref());
            let line = place.and_then(|it| it.line).filter(|&line| line > 0);
            frames.push(Frame {
                function: function.and_then(|it| Some(it.demangle().ok()?.into_owned())),
                file: place.and_then(|it| it.file).map(Into::into),
                line,
                ..Frame::default()
            });
        }
        let mut outermost = frames.pop().unwrap_or_default();
        outermost.function = outermost.function.or_else(|| self.function_at(address));
        frames.push(outermost);
        for frame in &mut frames {
            frame.function = frame.bare_function().map(Into::into);
        }
        frames
    }

    /// The lines of any source file with this name that the module has code for.
    pub fn lines_with_code(&self, file_name: &str) -> HashSet<u32> {
        let all = self.lines.iter();
        let rows = all.filter_map(|it| it.find_location_range(0, u64::MAX).ok());
        (rows.flatten().map(|(.., place)| place))
            .filter(|it| it.file.and_then(|it| it.rsplit('/').next()) == Some(file_name))
            .filter_map(|it| it.line)
            .collect()
    }

    /// The source files that the module has code for. Without debug information only their names are known.
    pub fn sources(&self) -> BTreeSet<PathBuf> {
        let all = self.lines.iter();
        let rows = all.filter_map(|it| it.find_location_range(0, u64::MAX).ok());
        let paths = BTreeSet::from_iter(rows.flatten().filter_map(|(.., place)| place.file));
        match paths.is_empty() {
            true => self.file_names.clone(),
            false => paths.into_iter().map(Into::into).collect(),
        }
    }

    fn function_at(&self, address: u64) -> Option<String> {
        let after = self
            .functions
            .partition_point(|&(start, ..)| start <= address);
        let (start, size, name) = self.functions.get(after.checked_sub(1)?)?;
        (address - start < *size).then(|| demangle_auto(name.into(), None).into_owned())
    }
}

/// Looks where GDB does.
fn debug_file(module: &Path) -> Option<PathBuf> {
    let bytes = map(module)?;
    let elf = object::File::parse(&*bytes)
        .ok()
        .filter(|it| !it.has_debug_symbols())?;
    let id = elf.build_id().ok().flatten();
    let by_id = id.and_then(<[u8]>::split_first).map(|(first, rest)| {
        PathBuf::from(format!(
            "{DEBUG_FOLDER}/.build-id/{first:02x}/{}.debug",
            hex(rest)
        ))
    });
    let folder = module.parent()?;
    let folders = [
        folder.to_owned(),
        folder.join(".debug"),
        format!("{DEBUG_FOLDER}{}", folder.display()).into(),
    ];
    let link = elf
        .gnu_debuglink()
        .ok()
        .flatten()
        .and_then(|(name, _)| str::from_utf8(name).ok());
    let by_link = link
        .into_iter()
        .flat_map(|name| folders.clone().map(|it| it.join(name)));
    let is_its_own = |path: &PathBuf| {
        map(path).is_some_and(|bytes| {
            object::File::parse(&*bytes)
                .is_ok_and(|it| it.build_id().ok().flatten() == id && it.has_debug_symbols())
        })
    };
    by_id.into_iter().chain(by_link).find(is_its_own)
}
