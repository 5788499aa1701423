//! Reading the selected thread's registers from GDB.

use unflip_core::signature::Register;

use super::process::Gdb;
use crate::process::{Cancel, ExecError};

pub fn evaluate(gdb: &mut Gdb, expression: &str, cancel: &Cancel) -> Result<u64, ExecError> {
    let command = format!("-data-evaluate-expression --language c \"(unsigned long){expression}\"");
    let value = gdb.ask(&command, cancel)?.number("value");
    value.ok_or_else(|| ExecError::Gdb(format!("it has no value for {expression}")))
}

/// The general registers, without the segment and vector mask registers that follow them.
pub fn general(gdb: &mut Gdb, cancel: &Cancel) -> Result<Vec<Register>, ExecError> {
    let (_, table) = gdb
        .try_ask("info registers", cancel)?
        .map_err(ExecError::Gdb)?;
    let rows = table.lines().filter_map(|line| {
        let mut columns = line.split_whitespace();
        Some(Register {
            name: columns.next()?.into(),
            value: columns.next()?.into(),
        })
    });
    Ok(rows
        .take_while(|register| !["cs", "fpsr"].contains(&&*register.name))
        .collect())
}
