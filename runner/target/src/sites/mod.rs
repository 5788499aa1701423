//! Which of the executed code is the target's own, and the source line of each instruction.

mod statements;
mod variables;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use iced_x86::{Mnemonic, OpKind};
use statements::NEAR_LINES;
use unflip_cause::names::short_name;
use unflip_cause::sites::{Heap, OperationInfo, Sites};
use unflip_cause::storage::Storage;
use unflip_cause::{CodeListing, Operation};
use unflip_core::explanation::Site;
use unflip_core::signature::{Crash, Frame, is_runtime_module};

use crate::process::address_space::{CodeLocation, Mapping};
use crate::process::module::Modules;
use crate::process::symbols::Symbols;

const SYSTEM_LIBRARIES: [&str; 5] = ["/usr/lib", "/usr/lib64", "/lib", "/lib64", "[vdso]"];
const SYSTEM_SOURCES: [&str; 4] = ["/usr/include/", "/usr/lib/", "/rustc/", "/rust/deps/"];

#[derive(Default)]
pub struct SiteFinder {
    pub sites: Sites,
    numbers: HashMap<Site, usize>,
    modules: Modules,
    symbols: HashMap<usize, Symbols>,
    /// The modules in which lines of the target's own have been seen.
    with_lines: HashSet<String>,
}

impl SiteFinder {
    /// Looks up the operations that `listing` has gained since the last call. `mappings` has
    /// the mapping that held each.
    pub fn update(
        &mut self,
        listing: &CodeListing,
        mappings: &[Option<Rc<Mapping>>],
        crash: &Crash,
    ) {
        let hashed = crash.backtrace.iter().filter(|frame| frame.hashed);
        let blamed: HashSet<_> = hashed.filter_map(|it| it.module.as_deref()).collect();
        let first = self.sites.code.len();
        let new = &listing.operations[self.sites.code.len()..];
        let places = Vec::from_iter(new.iter().zip(&mappings[first..]).map(|(it, mapping)| {
            let locate = |mapping: &Rc<Mapping>| mapping.locate(it.instruction.ip(), &self.modules);
            mapping.as_ref().map_or(CodeLocation::Wild, locate)
        }));
        let found = Vec::from_iter(places.iter().map(|it| self.look_up(it, &blamed)));
        for (operation, (mut code, frames)) in new.iter().zip(found) {
            if let Some((module, offset)) = &code.place {
                let needs_line = self.with_lines.contains(module);
                let is_wanted = |frame: &Frame| match frame.line {
                    Some(_) => true,
                    None => !needs_line && !is_stub(operation),
                };
                let sites = frames.into_iter().filter(is_wanted).map(|frame| Site {
                    offset: frame.line.is_none().then(|| format!("{offset:#x}")),
                    file: frame.file,
                    line: frame.line,
                    function: frame.function.as_deref().map(short_name),
                    module: module.clone(),
                });
                code.sites = sites.map(|site| self.number(site)).collect();
            }
            self.sites.code.push(code);
        }
        self.find_merged(first, &places);
    }

    /// The variable in the first of these places that holds one. Their addresses lie in `mapping`.
    pub fn variable(&self, mapping: &Mapping, places: &[(u64, Storage)]) -> Option<String> {
        let &(first, _) = places.first()?;
        let CodeLocation::Code(module, offset) = mapping.locate(first, &self.modules) else {
            return None;
        };
        let bias = first.wrapping_sub(module.elf.as_ref()?.base.wrapping_add(offset));
        let places = Vec::from_iter(places.iter().map(|&(at, it)| (at.wrapping_sub(bias), it)));
        variables::names(&module.path, &places)
            .into_iter()
            .flatten()
            .next()
    }

    /// For the operations from `first` on, which lie at `places`.
    fn find_merged(&mut self, first: usize, places: &[CodeLocation]) {
        let mut by_module: BTreeMap<PathBuf, BTreeMap<u64, usize>> = BTreeMap::new();
        for at in (first..self.sites.code.len()).filter(|&it| !self.sites.code[it].sites.is_empty())
        {
            if let &CodeLocation::Code(ref module, offset) = &places[at - first]
                && let Some(elf) = &module.elf
            {
                let operations = by_module.entry(module.path.clone()).or_default();
                operations.insert(elf.base.wrapping_add(offset), at);
            }
        }
        let with_code: HashSet<_> = self
            .sites
            .code
            .iter()
            .flat_map(|it| it.sites.clone())
            .collect();
        for (path, operations) in by_module {
            let lines = statements::merged(&path, &operations.keys().copied().collect());
            for (line, at) in operations
                .iter()
                .filter_map(|(it, &at)| Some((*lines.get(it)?, at)))
            {
                let own = self.sites.all[self.sites.code[at].sites[0]].clone();
                let is_near = own.line.is_some_and(|it| {
                    (1..=NEAR_LINES).contains(&u64::from(it.saturating_sub(line)))
                });
                let site = is_near.then(|| {
                    self.number(Site {
                        line: Some(line),
                        ..own
                    })
                });
                self.sites.code[at].merged = site.filter(|it| !with_code.contains(it));
            }
        }
    }

    fn number(&mut self, site: Site) -> usize {
        *self.numbers.entry(site).or_insert_with_key(|site| {
            self.sites.all.push(site.clone());
            self.sites.all.len() - 1
        })
    }

    /// Also returns those of its frames that are the target's own.
    fn look_up(
        &mut self,
        place: &CodeLocation,
        blamed: &HashSet<&str>,
    ) -> (OperationInfo, Vec<Frame>) {
        let &CodeLocation::Code(ref module, offset) = place else {
            return Default::default();
        };
        let Some(elf) = &module.elf else {
            return Default::default();
        };
        let is_system = SYSTEM_LIBRARIES
            .iter()
            .any(|it| module.path.starts_with(it));
        let is_own =
            !is_runtime_module(&module.name) && (!is_system || blamed.contains(&*module.name));
        let symbols = self.symbols.entry(module.id);
        let symbols = symbols.or_insert_with(|| Symbols::read(&module.path, is_own));
        let address = elf.base.wrapping_add(offset);
        let mut frames = symbols.frames(address);
        let outermost = frames.last().and_then(|it| it.function.as_deref());
        let is_system_source = |file: &str| SYSTEM_SOURCES.iter().any(|it| file.starts_with(it));
        let is_own_frame = |frame: &Frame| {
            is_own
                && !frame.is_language_code()
                && !frame.file.as_deref().is_some_and(is_system_source)
        };
        let code = OperationInfo {
            is_in_library: !frames.last().is_some_and(is_own_frame),
            sites: Vec::new(),
            merged: None,
            heap: outermost.and_then(Heap::of),
            is_panic: (elf.rust_panic.as_ref()).is_some_and(|it| it.address == address),
            place: Some((module.name.clone(), offset)),
        };
        frames.retain(is_own_frame);
        if frames.iter().any(|frame| frame.line.is_some()) {
            self.with_lines.insert(module.name.clone());
        }
        (code, frames)
    }
}

/// Whether it may be part of the table through which a module calls its libraries.
fn is_stub(operation: &Operation) -> bool {
    let instruction = &operation.instruction;
    match instruction.mnemonic() {
        Mnemonic::Endbr64 => true,
        Mnemonic::Jmp | Mnemonic::Push => instruction.op0_kind() != OpKind::Register,
        _ => false,
    }
}
