//! Any line from GDB is read without a panic, and any text that GDB escapes comes back whole.
#![no_main]

use unflip_target::gdb::mi::{MiRecord, MiValue};

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    if let MiRecord::Answer { fields, .. } | MiRecord::Event { fields, .. } = MiRecord::parse(line)
    {
        visit(&fields);
    }
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    let printed = format!("~\"{}\"", line.iter().map(escape).collect::<String>());
    let text = String::from_utf8_lossy(line).into_owned();
    assert_eq!(MiRecord::parse(printed.as_bytes()), MiRecord::Console(text));
});

fn visit(value: &MiValue) {
    assert!(value.number("addr").is_none() || value.text("addr").is_some());
    value.items().for_each(visit);
}
