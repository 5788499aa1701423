//! Recognizes a crash on a later build, where lines have moved and so its hash has changed.

use std::sync::LazyLock;

use regex::Regex;
use unflip_core::signature::Signature;

/// The end of a frame's label: a compiler's suffix for a clone, and the line or the offset.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(\.(isra|constprop|part|cold|llvm|lto_priv)(\.\d+)?)*(^| )\S*(:\d+|\+0x[0-9a-f]+)( \(.*\))?$";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Which of these a stray access gives depends on how far it strays, and on the build.
const BAD_ACCESS: [&str; 7] = [
    "SIGSEGV",
    "SIGBUS",
    "buffer-overflow",
    "buffer-underflow",
    "container-overflow",
    "use-after-",
    "unknown-crash",
];

/// What stays of a signature when the code around it is edited: the kind and the functions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LooseSignature(String, Vec<String>);

impl LooseSignature {
    pub fn of(signature: &Signature) -> Self {
        // Which of the C library's routines made a bad access is up to the build and the machine.
        let (kind, first) = match is_bad_access(&signature.kind) {
            true => (BAD_ACCESS[0], signature.culprit.unwrap_or(0)),
            false => (&*signature.kind, 0),
        };
        let own = signature.frames.get(first as usize..);
        Self(kind.into(), functions(own.unwrap_or_default()))
    }
}

/// The frames of a signature without their files, lines and offsets.
pub fn functions(frames: &[String]) -> Vec<String> {
    let mut functions: Vec<String> = frames
        .iter()
        .map(|it| PLACE.replace(it, "$6").into())
        .collect();
    // How many of a recursion's calls lie in one function is a matter of lines.
    functions.dedup_by(|a, b| a == b && a.ends_with("(repeats)"));
    functions
}

pub fn is_bad_access(kind: &str) -> bool {
    BAD_ACCESS.iter().any(|it| kind.contains(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn like(kind: &str, culprit: u32, frames: &[&str]) -> LooseSignature {
        LooseSignature::of(&Signature {
            kind: kind.into(),
            frames: frames.iter().map(|&it| it.into()).collect(),
            culprit: Some(culprit),
            ..Signature::default()
        })
    }

    #[test]
    fn only_the_kind_and_the_functions_count() {
        let old = like(
            "SIGSEGV",
            1,
            &["memcpy libc.so.6+0x1a", "ns::get a.cc:7", "main a.cc:20"],
        );
        assert_eq!(
            old,
            like(
                "heap-buffer-overflow",
                0,
                &["ns::get b.cc:9", "main b.cc:31"]
            )
        );
        assert_eq!(
            old,
            like(
                "SIGSEGV",
                0,
                &["ns::get.isra.0 new+0x11f", "main new+0x2a0"]
            )
        );
        assert_ne!(old, like("SIGFPE", 0, &["ns::get a.cc:7", "main a.cc:20"]));
        assert_ne!(old, like("SIGSEGV", 0, &["ns::put a.cc:7", "main a.cc:20"]));
        assert_ne!(
            old,
            like(
                "SIGSEGV",
                0,
                &["ns::get a.cc:7", "load a.cc:12", "main a.cc:20"]
            )
        );
    }
}
