//! Compiles the demo's target, so that the installed binary needs no compiler to run it.

use std::env;
use std::path::Path;
use std::process::Command;

/// Writes `wavpeak` to `out`.
pub fn compile(out: &Path) -> super::Result<()> {
    println!("cargo::rerun-if-changed=demo/wavpeak.c");
    let folder = Path::new("demo").canonicalize()?;
    let compiler = env::var("CC").unwrap_or("cc".into());
    let mut words = compiler.split_whitespace();
    let compiled = Command::new(words.next().unwrap_or("cc"))
        .args(words)
        .current_dir(&folder)
        // The debug information must not name a folder of this machine.
        .env("PWD", &folder)
        .arg(format!(
            "-ffile-prefix-map={}=/unflip-demo",
            folder.display()
        ))
        .args(["-g", "-gno-record-gcc-switches", "-O0", "wavpeak.c", "-o"])
        .arg(out.join("wavpeak"))
        .status();
    match compiled {
        Ok(status) if status.success() => Ok(()),
        _ => Err(format!("`{compiler}` cannot compile the demo: install gcc, or set CC").into()),
    }
}
