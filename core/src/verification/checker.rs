//! The checks that a build may or may not be compiled with, and that some bugs need to show.

use serde::{Deserialize, Serialize};

use super::Conditions;
use crate::signature::{Frame, MEMORY_LEAK, OUT_OF_MEMORY, ValgrindReport};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Checker {
    Address,
    Leak,
    Memory,
    Thread,
    Undefined,
    /// Any sanitizer with shadow memory. Without its layout of memory, a stray access may not fault.
    ShadowMemory,
    Assertions,
    LibraryAssertions,
    StackProtector,
    Fortify,
    OverflowChecks,
    /// It is not compiled in, but named in the command or in a script.
    Valgrind,
}

/// What each prints as it ends a program. The first that matches counts.
const MESSAGES: [(&str, Checker); 10] = [
    ("SUMMARY: UndefinedBehaviorSanitizer", Checker::Undefined),
    ("SUMMARY: MemorySanitizer", Checker::Memory),
    ("SUMMARY: ThreadSanitizer", Checker::Thread),
    ("ERROR: LeakSanitizer", Checker::Leak),
    ("AddressSanitizer: ", Checker::Address),
    ("*** stack smashing detected", Checker::StackProtector),
    ("*** buffer overflow detected", Checker::Fortify),
    (": Assertion `", Checker::Assertions),
    (": Assertion '", Checker::LibraryAssertions),
    (" with overflow\n", Checker::OverflowChecks),
];

/// One of UBSan's checks. Its patterns mean the same to the `regex` crate and to `grep -P`.
#[derive(Clone, Copy)]
pub struct UbsanCheck {
    /// A pattern for the names of the handlers that compiled code calls to report an error, without
    /// their prefix.
    pub handlers: &'static str,
    /// A pattern for the words after `-fsanitize=` that turn it on.
    flags: &'static str,
}

const ARITHMETIC: &str = "(add|sub|mul|negate)_overflow";
const ACCESS: &str = "type_mismatch";

/// Words in UBSan's kinds of error, each with its check's handlers and flags. The first match counts.
#[rustfmt::skip]
const UNDEFINED: [(&str, &str, &str); 21] = [
    ("unsigned-integer-overflow", ARITHMETIC, "integer|unsigned-integer-overflow"),
    ("integer-overflow", ARITHMETIC, "undefined|integer|signed-integer-overflow"),
    ("divide-by-zero", "divrem_overflow", "undefined|integer|[a-z]+-divide-by-zero"),
    ("invalid-shift", "shift_out_of_bounds", "undefined|integer|shift"),
    ("out-of-bounds-index", "out_of_bounds", "undefined|bounds|bounds-strict|array-bounds"),
    ("null-pointer-use", ACCESS, "undefined|null"),
    ("misaligned-pointer", ACCESS, "undefined|alignment"),
    ("insufficient-object-size", ACCESS, "undefined|object-size"),
    ("pointer-overflow", "pointer_overflow", "undefined|pointer-overflow"),
    ("nullptr-", "pointer_overflow", "undefined|pointer-overflow"),
    ("float-cast", "float_cast_overflow", "float-cast-overflow"),
    ("implicit-", "implicit_conversion", "integer|implicit-conversion"),
    ("-load", "load_invalid_value", "undefined"),
    ("invalid-null-", "(nonnull|nullability)", "undefined"),
    ("vla-", "vla_bound", "undefined|vla-bound"),
    ("unreachable-call", "builtin_unreachable", "undefined|unreachable"),
    ("missing-return", "missing_return", "undefined|return"),
    ("invalid-builtin", "invalid_builtin", "undefined|builtin"),
    ("dynamic-type", "dynamic_type", "undefined|vptr"),
    ("function-type", "function_type", "undefined|function"),
    ("undefined-behavior", "", "undefined"),
];

impl UbsanCheck {
    /// The check that reports errors of this `kind`.
    pub fn of(kind: &str) -> Option<Self> {
        let &(_, handlers, flags) = UNDEFINED.iter().find(|it| kind.contains(it.0))?;
        Some(Self { handlers, flags })
    }

    /// A pattern for what follows `-fsanitize` or `-fno-sanitize` in a recorded flag that names it.
    pub fn in_flags(self) -> String {
        format!(r"=([a-z-]+,)*({})[, \x00]", self.flags)
    }

    /// Whether other checks call its handlers too, so that recorded flags count for more than a call.
    pub fn shares_handlers(self) -> bool {
        [ARITHMETIC, ACCESS].contains(&self.handlers)
    }
}

impl Checker {
    /// The checker that saw a failure of this `kind`. Pass all that is known of its `output`.
    pub fn of(kind: &str, output: &str) -> Option<Self> {
        let kind = kind.split(" at ").next().unwrap_or(kind);
        let is_sanitizers = kind.contains('-') && !kind.contains(' ');
        // These two end a program that has no sanitizer as well.
        if [OUT_OF_MEMORY, "stack-overflow"].contains(&kind) {
            return None;
        }
        if !kind.starts_with("SIG") && !ValgrindReport::find_all(output).is_empty() {
            return Some(Self::Valgrind);
        }
        let is_announced =
            is_sanitizers || ["SIGABRT", "panic"].contains(&kind) || kind.starts_with("output ");
        let announced = MESSAGES
            .iter()
            .find(|it| is_announced && output.contains(it.0));
        match kind {
            MEMORY_LEAK => Some(Self::Leak),
            _ if announced.is_some() || !is_sanitizers => announced.map(|it| it.1),
            "use-of-uninitialized-value" => Some(Self::Memory),
            "data-race" | "lock-order-inversion" | "thread-leak" | "signal-unsafe" => {
                Some(Self::Thread)
            }
            _ if UbsanCheck::of(kind).is_some() => Some(Self::Undefined),
            _ => Some(Self::Address),
        }
    }

    /// The checker that a build needs to show a crash of this `kind` again. `recorded` is what
    /// [`Self::of`] said when the crash's output was at hand.
    pub fn needed(kind: &str, recorded: Option<Self>, conditions: &Conditions) -> Option<Self> {
        let is_stray = ["SIGSEGV", "SIGBUS"].contains(&kind) && !conditions.sanitized.is_empty();
        (recorded.or(Self::of(kind, ""))).or(is_stray.then_some(Self::ShadowMemory))
    }

    /// The module that must itself have been compiled with this checker, since the bug lay in it.
    pub fn module<'a>(
        self,
        culprit: Option<&'a Frame>,
        conditions: &Conditions,
    ) -> Option<&'a str> {
        let module = culprit?.module.as_deref()?;
        (self != Self::Leak && conditions.sanitized.contains(module)).then_some(module)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Address => "AddressSanitizer",
            Self::Leak => "LeakSanitizer",
            Self::Memory => "MemorySanitizer",
            Self::Thread => "ThreadSanitizer",
            Self::Undefined => "UndefinedBehaviorSanitizer",
            Self::ShadowMemory => "a sanitizer",
            Self::Assertions => "assert",
            Self::LibraryAssertions => "_GLIBCXX_ASSERTIONS",
            Self::StackProtector => "the stack protector",
            Self::Valgrind => "Valgrind",
            Self::Fortify => "_FORTIFY_SOURCE",
            Self::OverflowChecks => "Rust's overflow-checks",
        }
    }

    pub fn is_sanitizer(self) -> bool {
        self.name().ends_with("anitizer")
    }

    /// A pattern of bytes that a program has if it was built with this checker, or with one that
    /// sees the same bugs. It means the same to the `regex` crate and to `grep -P`.
    pub fn mark(self) -> &'static str {
        match self {
            Self::Address => "__(hw)?asan_init",
            Self::Leak => "__[al]san_init",
            Self::Memory => "__msan_init",
            Self::Thread => "__tsan_init",
            // Clang links UBSan's handlers along with every sanitizer, so they show nothing. Checked
            // code has descriptors of types: a kind, a width, and the name in quotes.
            Self::Undefined => {
                r"(\x00\x00|\x01\x00|\xff\xff)[\x00-\xff]\x00'[A-Za-z_][ -~]*'\x00|\x00libubsan\.so"
            }
            Self::ShadowMemory => "__([amt]|hwa)san_init",
            Self::Assertions => "__assert_fail",
            Self::LibraryAssertions => "__glibcxx_assert_fail|__replacement_assert",
            Self::StackProtector => "__stack_chk_fail|__asan_init",
            Self::Valgrind => "[Vv]algrind",
            Self::Fortify => r"__[a-z]+_chk\x00|__asan_init",
            Self::OverflowChecks => {
                r"attempt to (add|subtract|multiply) with overflow|unsafe precondition\(s\)"
            }
        }
    }
}

/// A pattern, like [`Checker::mark`], that any build of the program which crashed in `frames` should
/// have: the name of one of their functions or source files. `None` if they have no names.
pub fn program_mark(frames: &[Frame]) -> Option<String> {
    frames.iter().find(|it| it.function.is_some())?;
    let functions = (frames.iter()).filter_map(|it| it.bare_function().map(unqualified));
    let mut names = Vec::from_iter(functions.filter(|it| it.len() > 2 && *it != "main"));
    // Every program with symbols has `main`. That at least rules out a system's stripped tools.
    names.extend(names.is_empty().then_some(".symtab"));
    names.extend(frames.iter().filter_map(Frame::file_name));
    names.sort_unstable();
    names.dedup();
    let is_special = |it: u8| !it.is_ascii_alphanumeric() && it != b'_';
    let plain = |it: u8| if is_special(it) { '.' } else { char::from(it) };
    let patterns = names
        .iter()
        .map(|it| String::from_iter(it.bytes().map(plain)));
    Some(Vec::from_iter(patterns).join("|"))
}

/// A function's name without its scope and its template's arguments, as mangled names have it too.
pub fn unqualified(function: &str) -> &str {
    let path = function.split('<').next().unwrap_or(function);
    path.rsplit([':', '.']).next().unwrap_or(path)
}

/// Whether C source has an `assert` that only `NDEBUG` could leave out of a build. A macro may hide
/// one, so a line counts too if it `has_failed` in the earlier build.
pub fn has_plain_assert(source: &str, is_header: bool, has_failed: impl Fn(&str) -> bool) -> bool {
    // A header lies within its include guard.
    let mut depth = -i32::from(is_header);
    source.lines().any(|line| {
        let directive = line
            .trim_start()
            .strip_prefix('#')
            .map_or("", str::trim_start);
        depth += i32::from(directive.starts_with("if")) - i32::from(directive.starts_with("endif"));
        let code = line
            .split("//")
            .next()
            .unwrap_or_default()
            .replace(" (", "(");
        let is_call = |(at, _): (usize, _)| {
            !code[..at].ends_with(|it: char| it.is_alphanumeric() || it == '_')
        };
        depth <= 0 && (code.match_indices("assert(").any(is_call) || has_failed(line))
    })
}
