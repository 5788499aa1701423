//! Asking for an explanation, stopping it, and being refused one.

use super::*;

#[test]
fn where_it_cannot_work_it_says_why_and_the_result_stands() {
    let program = compile("mistakes.c");
    for (input, flags, why) in [
        ((b'c', 0x88), "", "differ by themselves"),
        ((b'f', 0), "--fail-on-exit 1", "not a crash of native code"),
        ((b'g', 0x88), "", "gs segment"),
        (BAD_INDEX, "--engine gdb", "own tracer"),
        ((b'l', 0x88), "--explain-time 1ms", "time ran out"),
    ] {
        let sandbox = Sandbox::new();
        let report = minimize(
            &sandbox,
            input,
            &format!("--explain --json {flags}"),
            &program,
        )
        .json();
        assert_contains(report["explanation"]["failure"].as_str().unwrap(), why);
        assert_eq!(report["explanation"]["trail"], json!([]));
        assert_eq!(
            (&report["finished"], sandbox.read("out")),
            (&json!(true), vec![input.0, input.1])
        );
    }
}

#[test]
fn a_stored_result_gains_its_trail_and_nothing_else() {
    let sandbox = Sandbox::new();
    let mut before = minimize(&sandbox, BAD_INDEX, "--json", &compile("mistakes.c")).json();
    before.as_object_mut().unwrap().remove("output");
    let id = before["session"].as_str().unwrap();
    let mut after = sandbox.run(["explain", id, "--json"]).exited(0).json();
    assert_eq!(
        sandbox.run(["sessions", "show", id, "--json"]).json(),
        after
    );
    let found = after
        .as_object_mut()
        .unwrap()
        .remove("explanation")
        .unwrap();
    assert_suspected(&found, line_of("mistakes.c", "index"), "stores");
    assert_eq!(after, before);

    let shown = sandbox.run(["sessions", "show", id]).stdout;
    // A missing check could go in several places, so this is a guess, and stands below the stack.
    assert_eq!(found["sure"], false);
    assert!(
        shown.find("Guesses, likeliest") > shown.find("main"),
        "{shown}"
    );
    assert_contains(&shown, "job.slot = field[0] << 22 >> 3;");
    assert_contains(&shown, ". set_slot at mistakes.c:");
}

#[test]
fn ctrl_c_ends_an_explanation_and_keeps_the_result() {
    let (sandbox, program) = (Sandbox::new(), compile("mistakes.c"));
    let target = [&program, Path::new("@@")];
    let running = sandbox.start(arguments(
        &sandbox,
        (b'l', 0x88),
        "--explain --json",
        &target,
    ));
    wait_for("the result", || sandbox.path("out").exists().then_some(()));
    let report = running
        .interrupt()
        .exited(0)
        .said(&["stopped before there was a trail"])
        .json();
    assert_eq!(
        (&report["finished"], &report["explanation"]),
        (&json!(true), &Value::Null)
    );
}

#[test]
fn an_owner_asks_for_the_trail_once_there_is_a_result() {
    let (sandbox, program) = (Sandbox::new(), compile("mistakes.c"));
    let mut arguments = arguments(&sandbox, BAD_INDEX, "", &[&program, "@@".as_ref()]);
    arguments[0] = "open".into();
    let served = Served::start(&sandbox, arguments);
    let mut owner = served.owner();
    assert_contains(
        &owner.refusal(&ToRunner::Explain { seconds: None }),
        "no confirmed result",
    );
    owner.finish_on_runner();
    owner.send(&ToRunner::Explain { seconds: None });
    let event = owner.expect_event(|event| matches!(event, Event::Explained { .. }));
    assert_suspected(
        &json!(event)["explanation"],
        line_of("mistakes.c", "index"),
        "stores",
    );
}
