//! Where to stop a Rust program as it panics, since a panic that unwinds raises no signal.

use object::{File, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget};

/// The library function that begins to unwind. A stripped program still has to import it by name.
pub const RAISE: &str = "_Unwind_RaiseException";

/// On x86-64, these bytes and a distance make a call, or a tail call, through the table of imports.
const IMPORT_CALLS: [[u8; 2]; 2] = [[0xff, 0x15], [0xff, 0x25]];
const CALL_LENGTH: usize = 6;

/// A place that every panic passes through.
pub struct PanicSite {
    /// For GDB's breakpoint.
    pub symbol: String,
    /// For the tracer's breakpoint, with the byte that it replaces.
    pub address: u64,
    pub first_byte: u8,
}

impl PanicSite {
    pub fn find(elf: &File, is_rust: bool) -> Option<Self> {
        Self::by_name(elf).or_else(|| is_rust.then(|| Self::by_import(elf))?)
    }

    /// Whether a frame at `address` is about to make the call of [`RAISE`], or is making it.
    pub fn covers(&self, address: u64) -> bool {
        address.wrapping_sub(self.address) <= CALL_LENGTH as u64
    }

    fn by_name(elf: &File) -> Option<Self> {
        let is_rust_panic = |name: &[u8]| {
            let is_plain = |&byte: &u8| byte.is_ascii_alphanumeric() || byte == b'_';
            name == b"rust_panic"
                || name.ends_with(b"_rustc10rust_panic") && name.iter().all(is_plain)
        };
        let symbol = (elf.symbols()).find(|symbol| {
            symbol.is_definition() && symbol.name_bytes().is_ok_and(is_rust_panic)
        })?;
        let code = elf.section_by_index(symbol.section_index()?).ok()?;
        Some(Self {
            symbol: symbol.name().ok()?.into(),
            address: symbol.address(),
            first_byte: *code.data_range(symbol.address(), 1).ok()??.first()?,
        })
    }

    fn by_import(elf: &File) -> Option<Self> {
        let imports = elf.dynamic_symbol_table()?;
        let is_raise = |target| match target {
            RelocationTarget::Symbol(index) => imports
                .symbol_by_index(index)
                .is_ok_and(|it| it.name() == Ok(RAISE)),
            _ => false,
        };
        let (slot, _) = elf
            .dynamic_relocations()?
            .find(|(_, it)| is_raise(it.target()))?;
        let text = elf.section_by_name(".text")?;
        let places = (text.address()..).zip(text.data().ok()?.array_windows::<CALL_LENGTH>());
        let mut calls = places.filter(|&(address, &[first, second, ref distance @ ..])| {
            let next = address.wrapping_add(CALL_LENGTH as u64);
            IMPORT_CALLS.contains(&[first, second])
                && next.wrapping_add_signed(i32::from_le_bytes(*distance).into()) == slot
        });
        // Rust's runtime has one such call. With two, there is no telling which is its own.
        let (address, &[first_byte, ..]) = calls.next().filter(|_| calls.next().is_none())?;
        Some(Self {
            symbol: RAISE.into(),
            address,
            first_byte,
        })
    }
}
