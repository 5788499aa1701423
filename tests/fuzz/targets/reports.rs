//! Any output of a target is searched for reports without a panic, and yields one line of it.
#![no_main]

use unflip_core::signature::*;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let output = String::from_utf8_lossy(bytes);
    let report = SanitizerReport::find(&output);
    assert!(report.is_none_or(|report| report.text.contains("SUMMARY: ")));
    let kind = report.and_then(|report| report.kind);
    let freer = report.and_then(|report| Some(report.freed_by()?.1));
    for found in [
        kind,
        freer,
        panic_location(&output),
        uncaught_exception(&output),
        heap_complaint(&output),
        report.and_then(|report| report.hwasan_cause()),
        MessagePlace::of_assertion(&output).map(|place| place.file),
        MessagePlace::of_panic(&output).map(|place| place.file),
    ] {
        assert!(found.is_none_or(|text| !text.contains('\n')));
    }
    let conflict = report.map(|report| report.conflict()).unwrap_or_default();
    assert!(
        leaks(&output)
            .iter()
            .chain(&conflict)
            .all(|stack| !stack.is_empty())
    );
    assert!(LibFuzzerReport::find(&output).is_none() || output.contains("libFuzzer"));
    let rules = Rules {
        frames: 5,
        literal: false,
    };
    for report in ValgrindReport::find_all(&output) {
        assert!(!report.sign(&rules, |_| false).signature.kind.contains('\n'));
    }
    for trace in [1, 2, 77]
        .into_iter()
        .filter_map(|status| RuntimeTrace::find(&output, status))
    {
        assert!(!trace.sign(&rules, |_| false).0.kind.contains('\n'));
    }
    let frame = Frame {
        function: Some(output.to_string()),
        ..Frame::default()
    };
    assert!(
        frame
            .bare_function()
            .is_some_and(|name| output.starts_with(name))
    );
});
