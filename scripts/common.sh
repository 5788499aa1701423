# Shared by the scripts, which source it. It moves to the top of the checkout.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/unflip
node_folder=$cache/node
PATH=$node_folder/bin:$PATH

wasm_target=wasm32-unknown-unknown
# conda-forge has a matching compiler and wasm32 library at this version. runner/build.rs looks here too.
wasm_rust_version=1.96.0
wasm_toolchain=$cache/wasm-rust-$wasm_rust_version

say() { echo "unflip: $*" >&2; }
die() { say "$*"; exit 1; }
has() { command -v "$1" >/dev/null; }

toolchain_has_wasm() { [ -d "$(rustc --print target-libdir --target $wasm_target 2>/dev/null)" ]; }
