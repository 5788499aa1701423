//! Rebuilds when a file is added to the page.

use std::env::{self, VarError};

fn main() -> Result<(), VarError> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("PROFILE")? == "release" {
        // Debug builds serve the page from disk.
        println!("cargo::rerun-if-changed=../../www");
    }
    Ok(())
}
