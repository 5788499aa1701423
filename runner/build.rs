//! Builds `web` for wasm32 and binds it, so that the binary carries its own page.

#[path = "build/demo.rs"]
mod demo;

use std::env;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const WASM_TARGET: &str = "wasm32-unknown-unknown";
/// Where `scripts/setup` puts a toolchain for wasm32, below the user's cache folder.
const CACHED_TOOLCHAIN: &str = "unflip/wasm-rust-1.96.0/bin";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={error}");
    }
}

fn build() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    demo::compile(&out)?;
    // Builds that never show the page, such as the fuzzers', can borrow another build's bindings.
    println!("cargo::rerun-if-env-changed=UNFLIP_BINDINGS");
    let bindings = match env::var_os("UNFLIP_BINDINGS") {
        Some(folder) => PathBuf::from(folder),
        None => build_bindings(&out)?,
    };
    println!("cargo::rustc-env=UNFLIP_BINDINGS={}", bindings.display());
    Ok(())
}

fn build_bindings(out: &Path) -> Result<PathBuf> {
    for source in [
        "core/src",
        "core/Cargo.toml",
        "web/src",
        "web/Cargo.toml",
        "Cargo.lock",
    ] {
        println!("cargo::rerun-if-changed=../{source}");
    }
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out. All profiles share one wasm build, in a
    // folder of its own because the outer cargo holds the lock on theirs.
    let target = out.ancestors().nth(4).unwrap_or(out);
    let wasm = compile_web(&target.join("wasm"))?;
    let bindings = out.join("pkg");
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(wasm)
        .web(true)?
        .typescript(true)
        .generate(&bindings)?;

    // tsc needs the types at a path that does not vary.
    fs::create_dir_all(target.join("pkg"))?;
    fs::copy(
        bindings.join("unflip_web.d.ts"),
        target.join("pkg/unflip_web.d.ts"),
    )?;
    Ok(bindings)
}

fn compile_web(target_dir: &Path) -> Result<PathBuf> {
    let mut cargo = wasm_cargo()?;
    cargo.args([
        "build",
        "--locked",
        "--package",
        "unflip-web",
        "--profile",
        "wasm",
    ]);
    cargo.args(["--target", WASM_TARGET]);
    cargo
        .env("CARGO_TARGET_DIR", target_dir)
        .env("CARGO_BUILD_BUILD_DIR", target_dir);
    // These describe the native build.
    cargo
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS");
    if !cargo.status()?.success() {
        return Err("the wasm32 build of unflip-web failed; its errors are below".into());
    }
    Ok(target_dir.join(WASM_TARGET).join("wasm/unflip_web.wasm"))
}

/// The cargo of a toolchain that has the wasm32 target: this one, else the cached one.
fn wasm_cargo() -> Result<Command> {
    let libraries = Command::new(env::var("RUSTC")?)
        .args(["--print", "target-libdir", "--target", WASM_TARGET])
        .output()?;
    if Path::new(String::from_utf8_lossy(&libraries.stdout).trim_end()).is_dir() {
        return Ok(Command::new(env::var("CARGO")?));
    }

    let cache = env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty());
    let cache = cache
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cache")));
    let toolchain = cache.map(|cache| cache.join(CACHED_TOOLCHAIN));
    let Some(toolchain) = toolchain.filter(|folder| folder.join("cargo").is_file()) else {
        return Err(format!(
            "no Rust toolchain for wasm32: run `rustup target add {WASM_TARGET}` \
             (or, where that fails, `scripts/setup` in unflip's source)"
        )
        .into());
    };
    let mut cargo = Command::new(toolchain.join("cargo"));
    cargo.env("RUSTC", toolchain.join("rustc"));
    // A build that runs under clippy lints the wasm too, with the clippy of its own toolchain.
    if env::var("RUSTC_WORKSPACE_WRAPPER").is_ok_and(|wrapper| wrapper.ends_with("clippy-driver")) {
        cargo.env("RUSTC_WORKSPACE_WRAPPER", toolchain.join("clippy-driver"));
    }
    // The outer cargo points this at its own compiler's libraries.
    cargo.env_remove("LD_LIBRARY_PATH");
    Ok(cargo)
}
