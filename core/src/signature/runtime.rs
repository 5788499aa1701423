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

/// The runtime's noreturn functions that a program calls to fail. The frames above them are the
/// runtime's own helpers, and any handler or hook that it calls before it aborts.
const POINTS_OF_NO_RETURN: &[&str] = &[
    "__asan_report_",
    "__msan_warning",
    "__ubsan_handle_",
    "__cxa_throw",
    "__cxa_rethrow",
    "std::rethrow_exception",
    "std::terminate",
    "std::panicking::begin_panic",
    "core::panicking::",
];

/// On the stack when a C++ exception ends a program after the frames that threw it are gone.
const AFTER_UNWINDING: &[&str] = &[
    "__cxa_rethrow",
    "std::rethrow_exception",
    "std::terminate",
    "_Unwind_Resume",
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
    let module = frame.module.as_deref();
    module == Some(Frame::STANDARD_LIBRARY) || module.is_some_and(is_runtime_module)
}

/// Whether a C++ exception ended the program somewhere other than where it was thrown.
pub fn is_rethrown_exception(backtrace: &[Frame]) -> bool {
    let passes_through = |names: &[&str]| backtrace.iter().any(|frame| is_named(frame, names));
    passes_through(AFTER_UNWINDING) && !passes_through(&["__cxa_throw"])
}

/// Whether a Rust panic only carries on an earlier one that was caught.
pub fn is_resumed_panic(backtrace: &[Frame]) -> bool {
    let resumes = [
        "std::panic::resume_unwind",
        "std::panicking::resume_unwind",
        "std::panicking::rust_panic_without_hook",
    ];
    backtrace.iter().any(|frame| is_named(frame, &resumes))
}

fn is_named(frame: &Frame, prefixes: &[&str]) -> bool {
    (frame.function.as_deref())
        .is_some_and(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)))
}

/// The position of the innermost of those noreturn functions, or zero if there is none.
pub(super) fn handover(frames: &[&Frame]) -> usize {
    frames
        .iter()
        .position(|frame| is_named(frame, POINTS_OF_NO_RETURN))
        .unwrap_or(0)
}

/// Whether a frame is in one of the C++ library's templates, which are compiled into the target.
fn is_cpp_library(frame: &Frame) -> bool {
    match (&frame.file, frame.bare_function()) {
        (Some(file), _) => lies_in(file, "include/c++/"),
        // A template's symbol may start with its return type.
        (None, function) => {
            let before_arguments = function
                .unwrap_or_default()
                .split('<')
                .next()
                .unwrap_or_default();
            before_arguments
                .split(' ')
                .any(|word| word.starts_with("std::") || word.starts_with("__gnu_cxx::"))
        }
    }
}

pub fn is_runtime(frame: &Frame) -> bool {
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

pub(super) fn is_library(frame: &Frame) -> bool {
    is_runtime(frame) || is_cpp_library(frame)
}

/// Whether a frame is in one of the C library's inline wrappers, as `_FORTIFY_SOURCE` makes them.
pub(super) fn is_c_header(frame: &Frame) -> bool {
    let folders = ["bits/", "fortify/"];
    (frame.file.as_ref())
        .is_some_and(|file| lies_in(file, "include/") && folders.iter().any(|it| lies_in(file, it)))
}

fn lies_in(file: &str, folder: &str) -> bool {
    file.match_indices(folder)
        .any(|(at, _)| at == 0 || file[..at].ends_with('/'))
}

impl Frame {
    /// Whether it is in a language's runtime or standard library, even if inlined in the target.
    pub fn is_language_code(&self) -> bool {
        is_library(self)
    }
}
