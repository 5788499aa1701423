//! `triage --explain`: buckets joined and split into bugs.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use super::arguments;
use crate::support::{Sandbox, assert_contains, compile_with, tests_path};

/// Each bug as the names of its files.
fn groups<'a>(bugs: impl IntoIterator<Item = &'a Value>) -> BTreeSet<BTreeSet<&'a str>> {
    let name = |file: &'a Value| file.as_str().unwrap().rsplit('/').next().unwrap();
    let names = |bug: &'a Value| bug["files"].as_array().unwrap().iter().map(name).collect();
    bugs.into_iter().map(names).collect()
}

#[test]
fn one_offset_in_two_seeds_does_not_join_two_bugs_with_one_stack() {
    let (sandbox, folder) = (Sandbox::new(), tests_path("causes/bus-campaign"));
    std::os::unix::fs::symlink(folder.join("seeds"), sandbox.path("seeds")).unwrap();
    let compile = ["gcc", "-g", "-O2", "-o", "{out}", "{src}"];
    let program = compile_with(&folder.join("target.c"), &compile);
    let facts: Value =
        serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
    let planted = ["missing-break", "boost-rounds-down"].map(|name| &facts["bugs"][name]);
    for file in planted
        .iter()
        .flat_map(|bug| bug["files"].as_array().unwrap())
    {
        let name = file.as_str().unwrap();
        sandbox.write(
            format!("in/{name}"),
            fs::read(folder.join("crashes").join(name)).unwrap(),
        );
    }
    let words = "in --seeds seeds --per-bucket 1 --explain -o out";
    let results = sandbox.run(arguments(words, &program)).exited(0).json();
    assert_eq!(results["buckets"].as_array().unwrap().len(), 1);
    assert_eq!(groups(results["bugs"].as_array().unwrap()), groups(planted));
}

#[test]
fn a_bound_check_that_every_file_passes_through_joins_no_bugs() {
    let (sandbox, folder) = (Sandbox::new(), tests_path("causes/campaign"));
    std::os::unix::fs::symlink(&folder, sandbox.path("in")).unwrap();
    let compile = ["gcc", "-g", "-O0", "-o", "{out}", "{src}"];
    let program = compile_with(&folder.join("target.c"), &compile);
    let files = ["01", "03", "06", "11", "12"].map(|it| format!("in/crashes/crash-{it}.bin"));
    let words = files.join(" ") + " --seeds in/seeds --per-bucket 1 --explain -o out";
    let results = sandbox.run(arguments(&words, &program)).exited(0).json();
    let wanted = [
        BTreeSet::from(["crash-01.bin", "crash-03.bin", "crash-11.bin"]),
        BTreeSet::from(["crash-06.bin"]),
        BTreeSet::from(["crash-12.bin"]),
    ];
    assert_eq!(groups(results["bugs"].as_array().unwrap()), wanted.into());
}

#[test]
#[ignore = "slow; scripts/test --all runs it"]
fn a_campaign_gives_its_four_bugs_whole_and_in_shards() {
    let (sandbox, folder) = (Sandbox::new(), tests_path("causes/campaign"));
    std::os::unix::fs::symlink(&folder, sandbox.path("in")).unwrap();
    let program = compile_with(
        &folder.join("target.c"),
        &["gcc", "-g", "-O2", "-o", "{out}", "{src}"],
    );
    let facts: Value =
        serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
    let wanted = groups(facts["bugs"].as_object().unwrap().values());
    let triage = |words: &str| {
        let words = format!("in/crashes --seeds in/seeds --per-bucket 1 --explain {words}");
        sandbox.run(arguments(&words, &program)).exited(0).json()
    };

    let whole = triage("-o whole");
    let bugs = whole["bugs"].as_array().unwrap();
    assert_eq!(groups(bugs), wanted);
    assert_eq!(whole["buckets"].as_array().unwrap().len(), 8);
    let sizes = bugs
        .iter()
        .map(|bug| bug["buckets"].as_array().unwrap().len());
    assert_eq!(sizes.collect::<Vec<_>>(), [4, 3, 1, 1]);
    assert_contains(
        bugs[1]["evidence"].as_str().unwrap(),
        "One change to the program stops",
    );
    assert_contains(
        bugs[3]["evidence"].as_str().unwrap(),
        "also has files of another bug",
    );
    assert_eq!(
        triage("-o whole")["runs"],
        0,
        "a second pass redoes nothing"
    );

    let sarif: Value = serde_json::from_slice(&sandbox.read("whole/triage.sarif")).unwrap();
    let results = &sarif["runs"][0]["results"];
    assert_eq!(results.as_array().unwrap().len(), 4, "one for each bug");
    let flows = &results[3]["codeFlows"];
    let steps = flows[0]["threadFlows"][0]["locations"].as_array().unwrap();
    assert_eq!(
        steps.last().unwrap()["location"]["physicalLocation"]["region"]["startLine"],
        180
    );
    let report = format!(
        "whole/buckets/{}/report.md",
        bugs[0]["buckets"][0].as_str().unwrap()
    );
    assert_contains(
        &String::from_utf8(sandbox.read(report)).unwrap(),
        "## Suspects",
    );

    triage("-o parts --shard 1/2");
    triage("-o parts --shard 2/2");
    let merged = sandbox.run(["merge", "parts", "--json"]).exited(0).json();
    assert_eq!(groups(merged["bugs"].as_array().unwrap()), wanted);
    let campaign = unflip_campaign::Campaign::at(&sandbox.path("parts"))
        .unwrap()
        .unwrap();
    let rows = campaign.bugs();
    let parts = rows.iter().map(|row| row.bug.as_ref().unwrap().parts.len());
    assert_eq!(parts.collect::<Vec<_>>(), [4, 3, 1, 1]);
    assert_ne!(
        rows[2].id, rows[3].id,
        "each bug of a split bucket has a session of its own"
    );
}
