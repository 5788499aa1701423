//! Any text has a tree: its ranges lie within the text, and none crosses another.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let mut open = Vec::from_iter(Some(0..text.len()));
    for (range, _) in unflip_core::syntax::tree(text) {
        while open.pop_if(|outer| outer.end <= range.start).is_some() {}
        let outer = open.last().expect("it lies within the text");
        assert!(outer.start <= range.start && range.start < range.end && range.end <= outer.end);
        open.push(range);
    }
});
