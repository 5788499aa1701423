//! What is known of each executed instruction: its source lines, and whether it allocates.

use unflip_core::explanation::Site;

/// What a function of the allocator does. The numbers are the arguments that make up the size.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Heap {
    Allocate(&'static [u8]),
    Reallocate,
    Free,
}

impl Heap {
    pub fn size(self) -> Option<&'static [u8]> {
        match self {
            Self::Allocate(arguments) => Some(arguments),
            Self::Reallocate => Some(&[1]),
            Self::Free => None,
        }
    }

    pub fn of(function: &str) -> Option<Self> {
        let prefixes = ["interceptor_trampoline_", "interceptor_", "libc_"];
        let bare = function.trim_start_matches('_');
        let name = prefixes.iter().find_map(|it| bare.strip_prefix(it));
        Some(match name.unwrap_or(bare) {
            "malloc" | "operator new" | "operator new[]" => Self::Allocate(&[0]),
            "calloc" => Self::Allocate(&[0, 1]),
            "realloc" => Self::Reallocate,
            "aligned_alloc" | "memalign" => Self::Allocate(&[1]),
            "posix_memalign" => Self::Allocate(&[2]),
            "free" | "cfree" | "operator delete" | "operator delete[]" => Self::Free,
            _ => return None,
        })
    }
}

/// What is known of one operation.
#[derive(Default)]
pub struct OperationInfo {
    /// Its own line, then each line that it is inlined at. Empty unless it is the target's own.
    pub sites: Vec<usize>,
    /// A statement just above that the compiler has merged into this one.
    pub merged: Option<usize>,
    /// Whether the function that it was compiled into is a library's, such as a template.
    pub is_in_library: bool,
    pub heap: Option<Heap>,
    /// Whether it is where a Rust panic begins to unwind.
    pub is_panic: bool,
    /// Its module's name, and its distance from the module's start.
    pub place: Option<(String, u64)>,
}

#[derive(Default)]
pub struct Sites {
    pub all: Vec<Site>,
    /// By operation.
    pub code: Vec<OperationInfo>,
}
