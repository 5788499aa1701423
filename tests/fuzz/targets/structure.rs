//! Any bytes are surveyed without a panic, and recomputing what was found in them changes nothing.
#![no_main]

use unflip_format::{Draft, Inflater, Mender, Rule, Surveyor, without_conflicts};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut surveyor = Surveyor::default();
    let layout = surveyor.survey(bytes, None, Some(&mut Inflater::new(1 << 20)), false);
    for record in &layout.records {
        assert!(
            bytes.get(record.range.clone()).is_some() && bytes.get(record.body.clone()).is_some()
        );
    }
    let mut fields = without_conflicts(layout.fields, &surveyor.guesses);
    fields.retain(|field| {
        field.holds(bytes) && !matches!(field.rule, Rule::Sum(sum) if sum.is_chained)
    });
    let mender = Mender::new(fields).expect("no two fields share a place");
    let draft = Draft {
        bytes,
        offset: &|column| column,
        stream: &|_| (&[], None),
        adjust: &mut |_, _, _| {},
    };
    assert!(mender.mend(draft).bytes == bytes);
});
