//! Crash classes, and the order that they give.

use serde_json::json;

use super::*;
use crate::support::{assert_contains, compile_with, tests_path};

/// A file for `classes.c` in `in/`, and in `seeds/` the same without its number or else its letter.
pub(super) fn plant(sandbox: &Sandbox, letter: char, number: u32) {
    let file = |letter: char, number: u32| [&[letter as u8][..], &number.to_le_bytes()].concat();
    sandbox.write(format!("in/{letter}{number:x}.bin"), file(letter, number));
    let seed = if number == 0 { '\0' } else { letter };
    sandbox.write(format!("seeds/{}", seed as u8), file(seed, 0));
}

pub(super) fn classes_with(flag: &str) -> PathBuf {
    let command = ["gcc", "-g", "-O0", flag, "-o", "{out}", "{src}"];
    compile_with(&tests_path("targets/classes.c"), &command)
}

fn classes(rows: &Value) -> Value {
    let classes = rows
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["class"].clone());
    columns(&classes.collect(), &["kind", "steered"])
}

#[test]
fn buckets_come_by_class_and_runs_tell_whether_the_address_is_steered() {
    let sandbox = Sandbox::new();
    // The assertion has most files, and the address that `u` writes to is near null in this one.
    for (letter, number) in [
        ('w', 1 << 28),
        ('r', 1 << 28),
        ('W', 1),
        ('n', 1),
        ('u', 1),
        ('a', 16),
        ('a', 32),
    ] {
        plant(&sandbox, letter, number);
    }
    "NcdesF"
        .chars()
        .for_each(|letter| plant(&sandbox, letter, 0));
    let program = classes_with("-fno-stack-protector");
    let results = sandbox
        .run(arguments("in --seeds seeds -o out", &program))
        .exited(0)
        .json();
    let expected = json!([
        ["corrupt_return", null],
        ["wild_write", true],
        ["wild_write", true],
        ["wild_write", false],
        ["double_free", null],
        ["wild_read", true],
        ["null_write", false],
        ["null_jump", false],
        ["null_read", false],
        ["arithmetic", null],
        ["assertion", null],
        ["stack_exhaustion", null],
    ]);
    assert_eq!(classes(&results["buckets"]), expected, "{results:#}");

    let steered = bucket(&results, "set_unallocated");
    assert_contains(
        steered["class"]["evidence"].as_str().unwrap(),
        "wrote to 0x1000. With 0x11 in byte 0x1 of the result, the same crash comes at 0x11000.",
    );
    let csv = String::from_utf8(sandbox.read("out/buckets.csv")).unwrap();
    assert_contains(
        csv.lines().next().unwrap(),
        "class_kind,class_steered,class_rank",
    );
    assert_contains(csv.lines().nth(2).unwrap(), ",wild_write,true,5");
    let shown = sandbox.run(["sessions", "show", steered["session"].as_str().unwrap()]);
    assert_contains(&shown.stdout, "  Class: wild write, steered. ");
}

#[test]
fn a_sanitizers_finding_gives_the_class_and_its_own_check_is_not_called_a_read() {
    let sandbox = Sandbox::new();
    for (letter, number) in [('f', 0), ('o', 8), ('W', 1), ('n', 1)] {
        plant(&sandbox, letter, number);
    }
    let program = classes_with("-fsanitize=address");
    let results = sandbox
        .run(arguments("in --per-bucket 0", &program))
        .exited(0)
        .json();
    let expected = json!([
        ["overflow_write", null],
        ["use_after_free", null],
        ["bad_access", null],
        ["null_write", null],
    ]);
    assert_eq!(classes(&results["buckets"]), expected, "{results:#}");
}

#[test]
fn a_bucket_has_the_class_of_its_worst_file_whichever_is_run_first() {
    for (first, second) in [(1, 1 << 8), (1 << 8, 1)] {
        let (sandbox, program) = (Sandbox::new(), classes_with("-fno-stack-protector"));
        let last = [first, second].map(|number| {
            plant(&sandbox, 'u', number);
            sandbox.run(arguments("in --per-bucket 0", &program)).json()
        });
        assert_eq!(classes(&last[1]["buckets"]), json!([["wild_write", null]]));
    }
}

#[test]
fn an_address_that_moves_by_itself_is_not_called_steered() {
    let sandbox = Sandbox::new();
    plant(&sandbox, 'w', 1 << 28);
    let program = classes_with("-pie");
    let results = sandbox
        .run(arguments("in --seeds seeds --aslr", &program))
        .json();
    assert_eq!(classes(&results["buckets"]), json!([["wild_write", null]]));
    let evidence = results["buckets"][0]["class"]["evidence"].as_str().unwrap();
    assert_contains(evidence, "changes from run to run");
}
