use super::*;
use crate::signature::Frame;

fn with_variable(name: &str, is_given: bool, digest: &str) -> Conditions {
    let digest = Some(digest.into());
    Conditions {
        time: Some(1),
        variables: [(name.into(), Variable { is_given, digest })].into(),
        ..Conditions::default()
    }
}

#[test]
fn a_variable_that_is_gone_changed_or_new_is_a_difference() {
    let old = with_variable("MODE", true, "a");
    let difference = |now: &Conditions| old.difference(now).unwrap_or_default();
    assert_eq!(difference(&with_variable("MODE", false, "a")), "");
    assert!(difference(&Conditions::default()).contains("--env MODE"));
    assert!(difference(&with_variable("MODE", true, "b")).contains("another value"));
    let more = with_variable("QUIET", false, "c").including(old.clone());
    assert!(difference(&more).contains("QUIET is set"));
    // Older work does not know what it inherited, and an export knows little of the values.
    assert_eq!(Conditions::default().difference(&more), None);
    let exported = with_variable("MODE", true, "12345678").with_short_digests();
    assert_eq!(exported, with_variable("MODE", true, "123"));
    assert_eq!(
        exported.difference(&with_variable("MODE", true, "12345678")),
        None
    );
    assert!(
        exported
            .difference(&with_variable("MODE", true, "12445678"))
            .is_some()
    );
    assert!(exported.difference(&Conditions::default()).is_some());
}

#[test]
fn only_a_looser_limit_is_a_difference() {
    let stack = |stack_limit| Conditions {
        stack_limit,
        ..Conditions::default()
    };
    let differs = |now| stack(Some(512)).difference(&stack(now)).is_some();
    let limits = [Some(256), Some(512), Some(8192), None];
    assert_eq!(limits.map(differs), [false, false, true, true]);
}

#[test]
fn arguments_may_differ_only_in_where_the_build_is() {
    let are_same = |old: &str, new: &str| {
        let [old, new] = [old, new].map(|it| Vec::from_iter(it.split(',').map(String::from)));
        are_same_arguments(&old, &new, |_, new| new == "build2")
    };
    assert!(are_same("-cp,lib:build,Main,@@", "-cp,lib:build2,Main,@@"));
    assert!(are_same("--plugins=build,@@", "--plugins=build2,@@"));
    assert!(!are_same("--decode,@@", "@@"));
    assert!(!are_same("--decode,@@", "build2,@@"));
    assert!(!are_same("--level=9,@@", "--level=1,@@"));
}

#[test]
fn a_crash_needs_the_checker_that_saw_it() {
    use Checker::*;
    for (kind, output, checker) in [
        ("heap-use-after-free", "", Some(Address)),
        ("signed-integer-overflow", "", Some(Undefined)),
        ("data-race", "", Some(Thread)),
        ("memory-leak", "", Some(Leak)),
        ("SIGABRT", "f: Assertion `n' failed.", Some(Assertions)),
        (
            "SIGABRT",
            "*** stack smashing detected",
            Some(StackProtector),
        ),
        (
            "panic",
            "attempt to add with overflow\n",
            Some(OverflowChecks),
        ),
        ("SIGABRT", "", None),
        ("SIGSEGV", "", None),
        ("stack-overflow", "AddressSanitizer: stack-overflow", None),
        ("exit status 3", "", None),
    ] {
        let seen = Checker::of(kind, output);
        assert_eq!(
            Checker::needed(kind, seen, &Conditions::default()),
            checker,
            "{kind}"
        );
    }
    let sanitized = Conditions {
        sanitized: ["reader".into()].into(),
        ..Conditions::default()
    };
    assert_eq!(
        Checker::needed("SIGSEGV", None, &sanitized),
        Some(ShadowMemory)
    );
    assert_eq!(
        weakening_option("color=never:poison_heap=0", false),
        Some("poison_heap")
    );
    assert_eq!(weakening_option("detect_leaks=0", false), None);
    assert_eq!(
        weakening_option("detect_leaks=0", true),
        Some("detect_leaks")
    );
}

#[test]
fn an_assert_counts_unless_a_comment_or_a_condition_holds_it() {
    let has_assert =
        |source, is_header| has_plain_assert(source, is_header, |it| it == "CHECK(n);");
    assert!(has_assert("void f(int n) { assert (n); }", false));
    assert!(has_assert("#ifndef F_H\nassert(n);\n#endif", true));
    assert!(has_assert("CHECK(n);", false));
    assert!(!has_assert("#ifndef FIXED\nassert(n);\n#endif", false));
    assert!(!has_assert("static_assert(1); // assert(n)", false));
}

#[test]
fn a_program_is_known_by_the_functions_and_files_of_its_crash() {
    let frame = |function: &str| Frame {
        function: Some(function.into()),
        file: Some("/src/a+b.cc".into()),
        ..Frame::default()
    };
    let frames = [frame("png::Reader::row<int>(int)"), frame("main")];
    assert_eq!(program_mark(&frames).unwrap(), "a.b.cc|row");
    assert_eq!(program_mark(&[Frame::default()]), None);
}
