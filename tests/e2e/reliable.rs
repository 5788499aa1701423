//! A crash that minimizing makes rarer or slower.

use crate::planted::{build, minimize};
use crate::support::{Sandbox, assert_contains, compile};

#[test]
fn a_result_that_is_much_rarer_comes_with_both_rates_and_a_reliable_file() {
    let (sandbox, program) = (Sandbox::new(), build("rarer.c", "gcc -g -w"));
    let rest = [
        "--effort=thorough",
        "--jobs=1",
        "--",
        program.to_str().unwrap(),
        "@@",
    ];
    let report = minimize(&sandbox, [0; 16], [1; 16], &rest).exited(0).json();
    let share =
        |rate: &serde_json::Value| rate["hits"].as_f64().unwrap() / rate["runs"].as_f64().unwrap();
    assert_eq!(report["bits"], 1, "{report:#}");
    assert!(
        share(&report["rate_before"]) > 0.85 && share(&report["rate_after"]) < 0.6,
        "{report:#}"
    );
    assert!(share(&report["reliable"]["rate"]) > 0.85, "{report:#}");
    assert_eq!(sandbox.read("out.reliable")[..3], [1; 3]);
    assert!(report["reliable"]["bits"].as_u64() < Some(6), "{report:#}");
    assert_contains(report["answer"].as_str().unwrap(), "(the crash file: ");
}

#[test]
fn a_result_that_is_much_slower_comes_with_a_quick_file() {
    let sandbox = Sandbox::new();
    sandbox.write("crash", "note\nset 4\nspin\nnote\nemit\n");
    let flags = "--crash crash --unit line --toward empty --timeout 10";
    let report = crate::inputs::minimize(&sandbox, flags, &compile("spins.c"));
    let report = report.exited(0).json();
    assert_eq!(sandbox.read("out"), b"spin\nemit\n");
    assert_contains(
        &String::from_utf8_lossy(&sandbox.read("out.reliable")),
        "set 4\nspin\n",
    );
    assert!(report["reliable"]["slowdown"].is_object(), "{report:#}");
}
