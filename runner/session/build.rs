//! Rebuilds when a file is added to the page.

use std::env::{self, VarError};

fn main() -> Result<(), VarError> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(tracer)");
    let is_left_out = env::var_os("CARGO_FEATURE_NO_TRACER").is_some();
    if env::var("CARGO_CFG_TARGET_ARCH")? == "x86_64" && !is_left_out {
        println!("cargo::rustc-cfg=tracer");
    }
    if env::var("PROFILE")? == "release" {
        // Debug builds serve the page from disk.
        println!("cargo::rerun-if-changed=../../www");
    }
    Ok(())
}
