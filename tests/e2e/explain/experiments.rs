//! Runs of a changed program: what they show, and what they may not do.

use super::*;

#[test]
fn a_changed_program_is_ended_before_it_deletes_a_file() {
    let (sandbox, program) = (Sandbox::new(), build("tidy.c", "gcc -g -O0"));
    sandbox.write("precious", "kept");
    let target = [
        &program,
        Path::new("@@"),
        &sandbox.path("precious"),
        Path::new("look"),
    ];
    // The same change counts where its run does no harm, so it is one that gets tried.
    for (words, counts) in [(4, true), (3, false)] {
        let reasons =
            explanation_of(&sandbox, BAD_INDEX, "", &target[..words])["suspects"].to_string();
        assert_eq!(
            reasons.contains("always going the other way"),
            counts,
            "{reasons}"
        );
        assert_eq!(sandbox.read("precious"), b"kept");
    }
}

#[test]
fn what_a_changed_program_writes_reaches_no_file_and_its_experiment_still_counts() {
    let source = "#include <stdio.h>
        static int value, *table[256];
        static int is_known(unsigned idx) {
            if (idx > 8)
                return 0;
            return 1;
        }
        int main(int argc, char **argv) {
            int idx = getc(fopen(argv[1], \"rb\")), known = is_known(idx);
            for (int at = 0; at < 8; at++) table[at] = &value;
            FILE *log = fopen(\"log\", \"a\");
            if (fprintf(log, \"%d:%d\\n\", idx, known) < 0 || fclose(log)) return 2;
            return known && *table[idx];
        }";
    let sandbox = Sandbox::new();
    sandbox.write("logs.c", source);
    let built = sandbox.program("gcc").args(["-g", "logs.c"]).status();
    assert!(built.unwrap().success());
    sandbox.write("seed", [1]);
    sandbox.write("crash", [8]);
    let words = "minimize --seed seed --crash crash --explain --json -- ./a.out @@";
    let report = sandbox.run(words.split(' ')).exited(0).json();
    let first = &report["explanation"]["suspects"][0];
    assert_eq!(first["function"], "is_known");
    assert_contains(first["reason"].as_str().unwrap(), "crashes stop");
    let log = String::from_utf8(sandbox.read("log")).unwrap();
    assert_eq!(log.lines().find(|&it| it == "8:0"), None);
}

#[test]
fn a_check_that_is_off_by_one_is_named_with_its_variables_and_its_repair() {
    let source = "#include <stdio.h>
        static int value, *table[256];
        static int is_known(unsigned idx, unsigned len) {
            if (idx > len)
                return 0;
            return 1;
        }
        static int look_up(unsigned idx) { return *table[idx]; }
        int main(int argc, char **argv) {
            FILE *file = fopen(argv[1], \"rb\");
            int len = getc(file), idx = getc(file);
            for (int at = 0; at < len; at++) table[at] = &value;
            return idx < 0 || !is_known(idx, len) || look_up(idx);
        }";
    let sandbox = Sandbox::new();
    sandbox.write("lookup.c", source);
    let built = sandbox.program("gcc").args(["-g", "lookup.c"]).status();
    assert!(built.unwrap().success());
    let found = explanation_of(&sandbox, (40, 40), "", &["./a.out", "@@"].map(Path::new));
    assert_suspected(&found, 4, "passes");
    assert_eq!(
        (&found["sure"], &found["suspects"][0]["line"]),
        (&json!(true), &json!(4))
    );
    let reason = found["suspects"][0]["reason"].as_str().unwrap();
    assert_contains(reason, "`len` equals `idx` here in all ");
    assert_contains(reason, "With `>=` for `>`, ");
}
