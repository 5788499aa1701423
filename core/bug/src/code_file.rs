//! The lines that a commit changed, and where those lines stand in a later version of the source.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// A line is known again by this many lines on each side of it.
const CONTEXT: usize = 8;
/// A line that stands in more places than this says nothing about where its neighbours are.
const COMMON: usize = 20;

/// String literals, which are kept, and comments, which are not.
static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"("(?:[^"\\]|\\.)*")|//.*|/\*.*?(?:\*/|$)"#;
    Regex::new(pattern).expect("the pattern is valid")
});
static LINE_DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^\s*#\s*line\s+(\d+)(?:\s+"(.*)")?"#).expect("the pattern is valid")
});

/// The lines of one file that have code on them.
pub struct CodeFile {
    pub path: String,
    pub lines: Vec<CodeLine>,
}

pub struct CodeLine {
    /// Its number as the compiler counts, which a `#line` directive sets.
    pub number: u32,
    /// The file that such a directive has named.
    pub file: Option<String>,
    pub text: String,
    /// Without comments and white space.
    pub code: String,
}

/// One change of a commit, as positions in [`CodeFile::lines`].
pub struct Hunk {
    pub removed: Range<usize>,
    pub added: Range<usize>,
}

impl CodeFile {
    pub fn new(path: &str, text: &str) -> Self {
        let (mut lines, mut number, mut file) = (Vec::new(), 0u32, None);
        for line in text.lines().map(str::trim) {
            number = number.saturating_add(1);
            if line.starts_with('#')
                && let Some(directive) = LINE_DIRECTIVE.captures(line)
            {
                number = directive[1].parse().unwrap_or(1u32).saturating_sub(1);
                file = directive.get(2).map(|it| it.as_str().to_owned()).or(file);
                continue;
            }
            let code: String = match line.contains('/') {
                true => COMMENT.replace_all(line, "$1").split_whitespace().collect(),
                false => line.split_whitespace().collect(),
            };
            lines.extend((!code.is_empty()).then(|| CodeLine {
                number,
                file: file.clone(),
                text: line.into(),
                code,
            }));
        }
        let path = path.into();
        Self { path, lines }
    }

    /// What turned `older` into this. A change of comments or indentation is none.
    pub fn hunks_since(&self, older: &Self) -> Vec<Hunk> {
        let [old, new] =
            [older, self].map(|it| Vec::from_iter(it.lines.iter().map(|it| &*it.code)));
        let operations = capture_diff_slices(Algorithm::Patience, &old, &new);
        let changes = operations.iter().filter(|it| it.tag() != DiffTag::Equal);
        let hunk = |it: &similar::DiffOp| Hunk {
            removed: it.old_range(),
            added: it.new_range(),
        };
        changes.map(hunk).collect()
    }

    fn code(&self, at: usize, offset: isize) -> Option<&str> {
        Some(&self.lines.get(at.checked_add_signed(offset)?)?.code)
    }
}

/// Finds lines again by their text and their neighbours', so it follows them when they move to
/// another place or file, and when they are edited while their neighbours stay.
pub struct LineFinder<'a> {
    files: &'a [CodeFile],
    /// For each text of a line, the files and positions that have it.
    places: HashMap<&'a str, Vec<(usize, usize)>>,
}

impl<'a> LineFinder<'a> {
    pub fn new(files: &'a [CodeFile]) -> Self {
        let mut places = HashMap::<_, Vec<_>>::new();
        for (index, file) in files.iter().enumerate() {
            for (at, line) in file.lines.iter().enumerate() {
                places.entry(&*line.code).or_default().push((index, at));
            }
        }
        Self { files, places }
    }

    /// The file and position of the line that stood at `at` in `older`, unless it is gone.
    pub fn find(&self, older: &CodeFile, at: usize) -> Option<(&'a CodeFile, usize)> {
        let offsets = -(CONTEXT as isize)..=CONTEXT as isize;
        let context = Vec::from_iter(offsets.filter_map(|it| Some((it, older.code(at, it)?))));
        let places = |code| self.places.get(code).map_or(&[][..], Vec::as_slice);
        let mut proposed = BTreeSet::new();
        for &(offset, code) in context.iter().filter(|it| places(it.1).len() <= COMMON) {
            let shifted =
                |&(file, at): &(usize, usize)| Some((file, at.checked_add_signed(-offset)?));
            proposed.extend(places(code).iter().filter_map(shifted));
        }
        // The line's own text outweighs all of one side, since an edit beside it shifts that side.
        let own = context.len() / 2 + 1;
        let text = older.code(at, 0)?;
        let is_unique = || {
            places(text).len() == 1 && older.lines.iter().filter(|it| it.code == text).count() == 1
        };
        let scored = proposed.into_iter().filter_map(|(file, place)| {
            let file = &self.files[file];
            let is_same = file.code(place, 0)? == text;
            let matches =
                |&&(offset, code): &&_| offset != 0 && file.code(place, offset) == Some(code);
            let score = context.iter().filter(matches).count() + if is_same { own } else { 0 };
            (score >= own + own.div_ceil(4) || is_same && is_unique())
                .then_some((score, file, place))
        });
        let order = |&(score, file, place): &(usize, &CodeFile, usize)| {
            (
                score,
                file.path == older.path,
                std::cmp::Reverse(place.abs_diff(at)),
            )
        };
        scored.max_by_key(order).map(|(_, file, at)| (file, at))
    }
}
