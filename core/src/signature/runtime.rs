//! Which frames belong to a language's runtime rather than to the target.
//!
//! Modules and plain names are matched whole: a prefix rule for `free` would hide `free_node`.

use super::Frame;

const LIBRARIES: &[&str] = &[
    "libc",
    "libpthread",
    "libgcc_s",
    "libunwind",
    "libstdc++",
    "libc++",
    "libc++abi",
    "libasan",
    "libhwasan",
    "liblsan",
    "libtsan",
    "libubsan",
];

const LIBRARY_PREFIXES: &[&str] = &["ld-linux", "ld-musl-", "libclang_rt.", "libstd-"];

/// Where the sources of runtimes that are linked into the program live.
const SOURCE_FOLDERS: &[&str] = &[
    "library/std/",
    "library/core/",
    "library/alloc/",
    "library/panic_abort/",
    "library/panic_unwind/",
    "libsanitizer/",
    "compiler-rt/lib/",
    "libsupc++/",
    "sysdeps/",
];

/// Namespaces and reserved prefixes that only a runtime uses, whatever source file they name.
const RESERVED: &[&str] = &[
    "__asan",
    "__hwasan",
    "__interceptor_",
    "___interceptor_",
    "__lsan",
    "__msan",
    "__rust",
    "__sanitizer",
    "__tsan",
    "__ubsan",
];

/// What a statically linked runtime passes through on its way to an abort.
const FUNCTIONS: &[&str] = &[
    "abort",
    "bcmp",
    "calloc",
    "cfree",
    "free",
    "gsignal",
    "malloc",
    "malloc_consolidate",
    "malloc_printerr",
    "memchr",
    "memcmp",
    "memcpy",
    "memmove",
    "memset",
    "munmap_chunk",
    "operator delete",
    "operator delete[]",
    "operator new",
    "operator new[]",
    "printf_common",
    "pthread_kill",
    "raise",
    "realloc",
    "rust_begin_unwind",
    "rust_panic",
    "strcat",
    "strchr",
    "strcmp",
    "strcpy",
    "strlen",
    "strncat",
    "strncmp",
    "strncpy",
    "sysmalloc",
    "unlink_chunk",
    "MemcmpInterceptorCommon",
];

const FUNCTION_PREFIXES: &[&str] = &[
    "__",
    "_int_",
    "_IO_",
    "_Unwind_",
    "std::terminate",
    "std::__throw_",
    "std::rethrow_exception",
    "std::panic",
    "std::process::abort",
    "std::rt::",
    "std::sys::",
    "std::alloc::",
    "core::",
    "alloc::",
    "panic_abort::",
    "panic_unwind::",
    "fuzzer::",
];

/// Where a program hands over to the runtime for good, so that all frames above are the runtime's.
const POINTS_OF_NO_RETURN: &[&str] = &[
    "__asan_report_",
    "__msan_warning",
    "__ubsan_handle_",
    "core::panicking::",
];

/// Whether a module's file name is that of the C, C++, Rust or a sanitizer's runtime library.
pub fn is_runtime_module(file_name: &str) -> bool {
    let stem = file_name.split_once(".so").map_or("", |(stem, _)| stem);
    // Older releases of glibc carry their version in the name, as in libc-2.31.so.
    let stem = stem.split_once("-2.").map_or(stem, |(stem, _)| stem);
    LIBRARIES.contains(&stem)
        || LIBRARY_PREFIXES
            .iter()
            .any(|prefix| stem.starts_with(prefix))
}

pub(super) fn in_runtime_module(frame: &Frame) -> bool {
    frame.module.as_deref().is_some_and(is_runtime_module)
}

/// The position of the first frame that is the target's own.
pub(super) fn first_own(frames: &[&Frame]) -> Option<usize> {
    let is_handover = |frame: &&Frame| {
        let function = frame.function.as_deref().unwrap_or_default();
        POINTS_OF_NO_RETURN
            .iter()
            .any(|prefix| function.starts_with(prefix))
    };
    // Helpers above that point may have any name, but not the target's source lines.
    let mut machinery = frames
        .iter()
        .take_while(|frame| frame.file.is_none() || is_runtime(frame));
    let handover = machinery.position(is_handover).unwrap_or(0);
    (handover..frames.len()).find(|&at| !is_runtime(frames[at]))
}

fn is_runtime(frame: &Frame) -> bool {
    let function = frame
        .bare_function()
        .unwrap_or_default()
        .trim_start_matches('<');
    let starts_with_any = |prefixes: &[&str]| prefixes.iter().any(|p| function.starts_with(p));
    in_runtime_module(frame)
        || starts_with_any(RESERVED)
        || match &frame.file {
            Some(file) => SOURCE_FOLDERS.iter().any(|folder| lies_in(file, folder)),
            None => {
                // The compiler names the pieces of a function `free.cold` or `free.part.0`.
                let whole = function.split('.').next().unwrap_or(function);
                FUNCTIONS.contains(&whole) || starts_with_any(FUNCTION_PREFIXES)
            }
        }
}

fn lies_in(file: &str, folder: &str) -> bool {
    file.match_indices(folder)
        .any(|(at, _)| at == 0 || file[..at].ends_with('/'))
}
