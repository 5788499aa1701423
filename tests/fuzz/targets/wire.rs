//! A message that the runner accepts means the same after it is written and read again.
#![no_main]

use serde_json::{from_slice, to_value};
use unflip_core::wire::ToRunner;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(message) = from_slice::<ToRunner>(bytes) else {
        return;
    };
    // JSON has no way to write a float that was too large for its field.
    let shown = format!("{message:?}");
    if ![" inf", "[inf", "(inf", "-inf"]
        .iter()
        .any(|infinity| shown.contains(infinity))
    {
        let again: ToRunner = serde_json::from_value(to_value(&message).unwrap()).unwrap();
        assert_eq!(again, message);
    }
});
