//! Searches that `--max-runs` or `--max-time` cuts short.

use std::io::Write;

use flate2::write::GzEncoder;

use super::*;
use crate::planted::script;

fn finished(results: &Value) -> Value {
    columns(&results["buckets"], &["finished", "problem"])
}

#[test]
fn a_search_that_was_cut_short_goes_on_only_when_it_has_more_room() {
    for (tight, wide) in [
        ("--max-runs 5", "--max-runs 500"),
        ("--max-time 1ms", "--max-time 1m"),
    ] {
        let sandbox = plain_campaign();
        let run = |limit| {
            triage(&sandbox, &format!("in --seeds seeds -o out {limit}"))
                .exited(0)
                .json()
        };
        assert_eq!(finished(&run(tight)), json!(vec![json!([false, null]); 3]));
        assert_eq!(run(tight)["runs"], 0);
        let results = run(wide);
        assert_eq!(finished(&results), json!(vec![json!([true, null]); 3]));
        assert_eq!(
            columns(&results["buckets"], &["bits"]),
            json!([[1], [2], [1]])
        );
        assert_eq!(run(wide)["runs"], 0);
    }
}

#[test]
fn a_merge_takes_up_what_a_shard_has_since_finished() {
    let sandbox = plain_campaign();
    let merged = |limit| {
        triage(
            &sandbox,
            &format!("in --seeds seeds -o out --shard 1/1 --max-runs {limit}"),
        )
        .exited(0);
        finished(&sandbox.run(["merge", "out", "--json"]).exited(0).json())
    };
    assert_eq!(merged(5), json!(vec![json!([false, null]); 3]));
    assert_eq!(merged(500), json!(vec![json!([true, null]); 3]));
}

#[test]
fn one_search_that_reaches_its_limit_leaves_the_runs_of_another_alone() {
    let sandbox = Sandbox::new();
    let gzip = |bytes: Vec<u8>| {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
        encoder.write_all(&bytes).unwrap();
        encoder.finish().unwrap()
    };
    sandbox.write("seeds/one.gz", gzip(seed(1)));
    sandbox.write("in/quick.gz", gzip(crash(&seed(1), NULL_GAIN, 0xff)));
    sandbox.write("in/slow.gz", gzip(crash(&seed(1), ZERO_STEPS, 0xff)));
    // The slow file's session is still being made, by runs, when the quick one's time is up.
    let body = format!(
        "case $1 in *slow*) [ -e waited ] || {{ : > waited; sleep 3; }};; esac; sleep 0.1\n\
         gzip -dc < \"$1\" > \"$1.plain\"; exec {:?} \"$1.plain\"",
        compile("three_bugs.c")
    );
    let words = "in --seeds seeds -o out --jobs 2 --max-time 0.5";
    let results = sandbox
        .run(arguments(words, &script(&sandbox, "reader", &body)))
        .exited(0)
        .json();
    assert_eq!(
        columns(&results["buckets"], &["problem"]),
        json!([[null], [null]])
    );
}
