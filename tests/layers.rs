//! The runner's folders import downward only, and no files import each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree, Visibility};

/// From the top down, as in `docs/architecture.md`.
const LAYERS: &[&str] = &[
    "main", "cli", "demo", "server", "triage", "drive", "report", "explain", "assets", "session",
    "class", "pair", "format", "exec", "backend", "gdb", "process", "util",
];

/// A module or an item, by its path from the top of the crate.
type Name = Vec<String>;

#[derive(Default)]
struct SourceFile {
    /// As they are written, such as `super::Thread`.
    paths: Vec<Name>,
    reexports: Vec<Name>,
}

impl Visit<'_> for SourceFile {
    fn visit_item_use(&mut self, item: &ItemUse) {
        let list = match item.vis {
            Visibility::Inherited => &mut self.paths,
            _ => &mut self.reexports,
        };
        flatten(&item.tree, Vec::new(), list);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            let words = path.segments.iter().map(|it| it.ident.to_string());
            self.paths.push(words.collect());
        }
        visit::visit_path(self, path);
    }

    /// Inline modules are unit tests, in which `super` is the file itself.
    fn visit_item_mod(&mut self, _: &ItemMod) {}
}

fn flatten(tree: &UseTree, prefix: Name, paths: &mut Vec<Name>) {
    let with = |word: &syn::Ident| [prefix.clone(), vec![word.to_string()]].concat();
    match tree {
        UseTree::Path(path) => flatten(&path.tree, with(&path.ident), paths),
        UseTree::Name(name) => paths.push(with(&name.ident)),
        UseTree::Rename(name) => paths.push(with(&name.ident)),
        UseTree::Glob(_) => paths.push(prefix),
        UseTree::Group(group) => {
            (group.items.iter()).for_each(|item| flatten(item, prefix.clone(), paths))
        }
    }
}

#[derive(Default)]
struct Crate(BTreeMap<Name, SourceFile>);

impl Crate {
    fn runner() -> Self {
        let mut all = Self::default();
        all.read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[]);
        all
    }

    fn read(&mut self, folder: &Path, parent: &[String]) {
        for path in fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
            let mut name = parent.to_vec();
            name.push(path.file_stem().unwrap().to_str().unwrap().into());
            if path.is_dir() {
                self.read(&path, &name);
            } else if path.extension().is_some_and(|it| it == "rs") {
                name.pop_if(|stem| stem == "mod" || stem == "lib");
                self.add(&name.join("::"), &fs::read_to_string(&path).unwrap());
            }
        }
    }

    fn add(&mut self, module: &str, source: &str) {
        let mut file = SourceFile::default();
        file.visit_file(&syn::parse_file(source).unwrap());
        let name = module.split_terminator("::").map(String::from).collect();
        self.0.insert(name, file);
    }

    /// The file that defines what `path` means in the module `from`, if that is in this crate.
    fn definition(&self, from: &Name, path: &[String]) -> Option<Name> {
        let mut module = from.clone();
        for (at, word) in path.iter().enumerate() {
            let child = [module.clone(), vec![word.clone()]].concat();
            match word.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                _ if self.0.contains_key(&child) => module = child,
                _ if at == 0 => return None,
                _ => {
                    let mut reexports = self.0[&module].reexports.iter();
                    return match reexports.find(|it| it.last() == Some(word)) {
                        Some(origin) => self.definition(&module, origin),
                        None => Some(module),
                    };
                }
            }
        }
        Some(module)
    }

    /// The files that `module` uses. Passing on its own children's items is no use of them.
    fn imports(&self, module: &Name) -> BTreeSet<Name> {
        let file = &self.0[module];
        let find = |path: &Name| self.definition(module, path);
        let passed_on = file.reexports.iter().filter_map(find);
        (file.paths.iter().filter_map(find))
            .chain(passed_on.filter(|it| !it.starts_with(module)))
            .filter(|it| it != module)
            .collect()
    }

    fn upward_imports(&self) -> Vec<String> {
        let depth = |module: &Name| {
            let layer = module.first().map_or("main", String::as_str);
            let depth = LAYERS.iter().position(|it| *it == layer);
            depth.unwrap_or_else(|| panic!("{layer} has no place among the layers"))
        };
        let mut found = Vec::new();
        for module in self.0.keys() {
            for import in self.imports(module) {
                if depth(&import) < depth(module) {
                    found.push(format!("{} uses {}", module.join("::"), import.join("::")));
                }
            }
        }
        found
    }

    fn files_in_circles(&self) -> Vec<String> {
        let imports: BTreeMap<_, _> = self.0.keys().map(|it| (it, self.imports(it))).collect();
        let reaches_itself = |start: &&Name| {
            let (mut seen, mut due) = (BTreeSet::new(), vec![*start]);
            while let Some(module) = due.pop() {
                due.extend(imports[module].iter().filter(|it| seen.insert(*it)));
            }
            seen.contains(start)
        };
        let modules = self.0.keys().filter(reaches_itself);
        modules.map(|it| it.join("::")).collect()
    }
}

#[test]
fn folders_import_downward_only() {
    assert_eq!(Crate::runner().upward_imports(), [""; 0]);
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!(Crate::runner().files_in_circles(), [""; 0]);
}

#[test]
fn both_faults_are_found_through_reexports_and_inline_paths() {
    let mut planted = Crate::default();
    planted.add("", "");
    planted.add("exec", "pub use worker::Worker; pub use timer::Timer;");
    planted.add("exec::timer", "pub struct Timer;");
    planted.add("exec::worker", "use {crate::gdb::Gdb, super::Timer};");
    planted.add("gdb", "fn start() { crate::exec::Worker::new(); }");
    assert_eq!(planted.upward_imports(), ["gdb uses exec::worker"]);
    assert_eq!(planted.files_in_circles(), ["exec::worker", "gdb"]);
}
