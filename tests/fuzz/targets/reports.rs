//! Any output of a target is searched for reports without a panic, and yields one line of it.
#![no_main]

use unflip_core::signature::{Frame, SanitizerReport, panic_location, uncaught_exception};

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
    ] {
        assert!(found.is_none_or(|text| !text.contains('\n')));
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
