//! The class of a failure that a sanitizer, a library or a runtime has named.

use super::access::is_near_null;
use super::facts::{Facts, hex};
use super::kind::ClassKind::{self, *};
use crate::signature::{
    Crash, HANG, MEMORY_LEAK, MessagePlace, OUT_OF_MEMORY, SanitizerReport, heap_complaint,
    is_double_free, uncaught_exception,
};

/// Parts of the kinds that failures have. Bars separate the alternatives.
const OUT_OF_STACK: &str = "stack-overflow|stack overflow|RecursionError|StackOverflowError";
const OUT_OF_HEAP: &str = "out of memory|allocation-size-too-big|calloc-overflow|\
    rss-limit-exceeded|bad_alloc|bad_array_new_length|MemoryError";
/// The first entry that matches a sanitizer's error counts. An overflow is a read unless the report
/// says otherwise.
const SANITIZER_ERRORS: [(&str, ClassKind); 8] = [
    ("use-after-", UseAfterFree),
    ("double-free", DoubleFree),
    (
        "bad-free|invalid-free|dealloc-mismatch|delete-type-mismatch",
        HeapCorruption,
    ),
    (
        "buffer-overflow|buffer-underflow|container-overflow|object-overflow",
        OverflowRead,
    ),
    ("uninitialized", UninitializedRead),
    ("data-race", DataRace),
    ("lock-order|deadlock", Hang),
    (MEMORY_LEAK, MemoryLeak),
];
/// The same for Valgrind's errors, unless the memory had been freed.
const VALGRIND_ERRORS: [(&str, ClassKind); 6] = [
    ("invalid write", OverflowWrite),
    ("invalid read", OverflowRead),
    ("invalid free|mismatched free", HeapCorruption),
    ("uninitialised", UninitializedRead),
    ("jump to the invalid address", WildJump),
    ("possible data race", DataRace),
];
/// How the usual checks word their failure, in lower case.
const FAILED_CHECKS: &str = "assertion|assert failed|check failed|check failure";
const LAST_LINES: usize = 4;

fn mentions(text: &str, parts: &str) -> bool {
    parts.split('|').any(|it| text.contains(it))
}

pub(super) fn exhaustion(crash: &Crash) -> Option<Facts> {
    let kind = &crash.signature.kind;
    if crash.stack_exhausted || crash.signature.is_recursion() || mentions(kind, OUT_OF_STACK) {
        return Some(Facts::new(StackExhaustion, "It ran out of stack."));
    }
    let is_refused = kind.starts_with("SIGABRT") && crash.output.contains("memory allocation of ");
    (kind.starts_with(OUT_OF_MEMORY) || mentions(kind, OUT_OF_HEAP) || is_refused).then(|| {
        Facts::new(
            MemoryExhaustion,
            "It asked for more memory than it could have.",
        )
    })
}

pub(super) fn sanitizer(crash: &Crash) -> Option<Facts> {
    let report = SanitizerReport::find(crash.sanitizer_report.as_deref()?)?;
    let error = report.hwasan_cause().or(report.kind)?;
    // The program may have run past this report, and failed in another way.
    if !crash.signature.kind.starts_with(error) && report.kind != Some(&crash.signature.kind) {
        return None;
    }
    let known = SANITIZER_ERRORS.iter().find(|it| mentions(error, it.0));
    let is_undefined = report.text.contains(": runtime error: ");
    let is_null = report.address.is_some_and(is_near_null) || error.starts_with("null-pointer-use");
    let access = report.access.or_else(|| {
        let words = [("error: store to ", "WRITE"), ("error: load of ", "READ")];
        let said = words.iter().find(|it| report.text.contains(it.0));
        said.map(|it| it.1)
    });
    let kind = match (known.map(|it| it.1), access) {
        (Some(OverflowRead), Some("WRITE")) => OverflowWrite,
        (Some(OverflowRead), None) => BadAccess,
        (Some(kind), _) => kind,
        (None, Some("WRITE")) if is_null => NullWrite,
        (None, Some(_)) if is_null => NullRead,
        (None, None) if is_null => NullAccess,
        (None, _) if is_undefined && error.contains("divide-by-zero") => Arithmetic,
        (None, _) if is_undefined && !error.contains("bounds") => UndefinedBehavior,
        (None, Some("WRITE")) => OverflowWrite,
        (None, Some(_)) => OverflowRead,
        (None, None) if is_undefined || mentions(error, "-param|tag-mismatch|unknown-crash") => {
            BadAccess
        }
        (None, None) => Other,
    };
    let on = access.map(|it| format!(" on a {}", it.to_lowercase()));
    let address = report
        .address
        .filter(|_| access.is_some() && kind != DataRace);
    let at = address.map(|it| format!(" at {it:#x}"));
    let [on, at] = [on, at].map(Option::unwrap_or_default);
    Some(Facts {
        kind,
        address,
        evidence: format!("The sanitizer reports {error}{on}{at}."),
    })
}

pub(super) fn valgrind(crash: &Crash) -> Option<Facts> {
    let (error, text) = (&crash.signature.kind, crash.sanitizer_report.as_ref()?);
    let (_, kind) = VALGRIND_ERRORS.iter().find(|it| mentions(error, it.0))?;
    let address = text.split_once("\n Address ");
    let (address, whereabouts) = address.and_then(|it| it.1.split_once(" is ")).unzip();
    let address = address.and_then(hex);
    let is_null = address.is_some_and(is_near_null);
    let is_freed = (crash.signature.detail.as_ref()).is_some_and(|it| it.contains("freed by "));
    let is_wild = whereabouts.is_some_and(|it| it.starts_with("not stack'd"));
    let kind = match *kind {
        HeapCorruption if is_freed => DoubleFree,
        OverflowRead | OverflowWrite if is_freed => UseAfterFree,
        OverflowRead if is_null => NullRead,
        OverflowWrite if is_null => NullWrite,
        WildJump if is_null => NullJump,
        OverflowRead if is_wild => WildRead,
        OverflowWrite if is_wild => WildWrite,
        kind => kind,
    };
    let address = address.filter(|_| mentions(error, "invalid read|invalid write"));
    let at = address.map(|it| format!(" at {it:#x}")).unwrap_or_default();
    Some(Facts {
        kind,
        address,
        evidence: format!("Valgrind reports: {error}{at}."),
    })
}

/// The class of a failure that has no fault address, from its signature's kind.
pub(super) fn by_name(crash: &Crash) -> Facts {
    let name = &crash.signature.kind;
    let begins = |starts: &[&str]| starts.iter().any(|it| name.starts_with(it));
    // A stack that 0.1.0 stored in a triage has the sanitizer's error, but not its report.
    let error = SANITIZER_ERRORS.iter().find(|it| mentions(name, it.0));
    let kind = match error {
        _ if crash.is_wrong_answer() => return Facts::new(Other, format!("It gave {name}.")),
        _ if begins(&["output matches "]) => return Facts::new(Other, format!("Its {name}.")),
        _ if begins(&["SIGABRT", "SIGILL", "SIGTRAP"]) => return deliberate(crash),
        _ if begins(&["SIGFPE"]) => Arithmetic,
        _ if begins(&["SIGSYS"]) => Trap,
        _ if begins(&[HANG]) => Hang,
        Some((_, OverflowRead)) => BadAccess,
        Some(&(_, kind)) => kind,
        _ if name.contains("concurrent map") => DataRace,
        _ if name.contains("AssertionError") => Assertion,
        _ if begins(&["panic"]) && is_failed_check(&crash.output) => Assertion,
        _ if begins(&["uncaught ", "panic", "fatal error"]) => Exception,
        _ if begins(&["write to the input"]) => OverflowWrite,
        _ => Other,
    };
    Facts::new(kind, ending(name))
}

/// Some kinds of signature name an error, and others describe what the program did.
fn ending(kind: &str) -> String {
    match kind {
        "interesting" => "The script found the file interesting.".into(),
        HANG => "It did not end in time.".into(),
        "exit" => "It called exit.".into(),
        "panic" => "It panicked.".into(),
        _ => format!("It ended with {kind}."),
    }
}

/// The class of an abort or a trap, from what was called and printed before it.
fn deliberate(crash: &Crash) -> Facts {
    let (output, name) = (&crash.output, &crash.signature.kind);
    let calls = |part: &str| {
        let mut functions = crash.backtrace.iter().filter_map(|it| it.function.as_ref());
        functions.any(|it| it.contains(part))
    };
    if calls("stack_chk_fail") || output.contains("*** stack smashing detected ***") {
        Facts::new(
            CorruptReturn,
            "The stack protector found its canary overwritten.",
        )
    } else if calls("__chk_fail") || output.contains("*** buffer overflow detected ***") {
        Facts::new(
            OverflowWrite,
            "The C library stopped a write past the end of a buffer.",
        )
    } else if is_double_free(output) {
        Facts::new(DoubleFree, "The allocator found a block freed twice.")
    } else if let Some(complaint) = heap_complaint(output) {
        Facts::new(HeapCorruption, format!("The allocator said: {complaint}."))
    } else if calls("assert_fail")
        || MessagePlace::of_assertion(output).is_some()
        || is_failed_check(output)
    {
        Facts::new(Assertion, "One of the program's own checks failed.")
    } else if uncaught_exception(output).is_some() || output.contains(" panicked at ") {
        Facts::new(
            Exception,
            format!("An exception or a panic ended it with {name}."),
        )
    } else if name.starts_with("SIGABRT") {
        Facts::new(Abort, "It aborted, with no reason that is known here.")
    } else {
        Facts::new(Trap, format!("It ended with {name}."))
    }
}

fn is_failed_check(output: &str) -> bool {
    let mut last = output.trim_end().lines().rev().take(LAST_LINES);
    last.any(|line| mentions(&line.to_lowercase(), FAILED_CHECKS))
}
