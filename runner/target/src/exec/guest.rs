//! Finding the program in a command that runs qemu-user.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::TargetOptions;
use super::lookup::read_head;
use crate::backend::stub::Guest;

/// `None` unless `emulator` is qemu-user, and one of its arguments is a program.
pub(super) fn find(emulator: &Path, options: &TargetOptions, cwd: &Path) -> Option<Guest> {
    let processor = emulator.file_name()?.to_str()?.strip_prefix("qemu-")?;
    let others = ["system", "img", "io", "nbd", "storage", "kvm"];
    if others.iter().any(|it| processor.starts_with(it)) {
        return None;
    }
    let mut sysroot = options.variable("QEMU_LD_PREFIX");
    for [before, argument] in options.command.array_windows::<2>() {
        let path = cwd.join(argument);
        if before == "-L" {
            sysroot = Some(argument.clone());
        } else if before != "-plugin"
            && path.is_file()
            && let Ok([0x7f, b'E', b'L', b'F', class, order, ..]) = read_head(&path).as_deref()
        {
            // Debian's QEMU has this default.
            let usual = || {
                OsString::from(format!(
                    "/etc/qemu-binfmt/{}",
                    processor.trim_end_matches("-static")
                ))
            };
            let sysroot = cwd.join(sysroot.unwrap_or_else(usual));
            return Some(Guest {
                path: path.canonicalize().ok()?,
                sysroot: sysroot
                    .canonicalize()
                    .unwrap_or_else(|_| PathBuf::from("/")),
                is_64_bit: *class == 2,
                is_little_endian: *order == 1,
            });
        }
    }
    None
}
