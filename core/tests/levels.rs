//! Searches over edits, and over files with no seed, against targets that are functions of bytes.

use std::sync::Arc;

use unflip_core::changes::{Builder, Toward, Unit};
use unflip_core::{Search, StopReason, Strategy};

use crate::simulation::{Trial, crash_if, drive, settings};

const BOTH: [Strategy; 2] = [Strategy::Auto, Strategy::Cert];

struct Job<'a> {
    seed: Vec<u8>,
    crash: &'a [u8],
    unit: Unit,
    toward: Toward,
}

impl<'a> Job<'a> {
    fn new(seed: &[u8], crash: &'a [u8], unit: Unit) -> Self {
        let (seed, toward) = (seed.to_vec(), Toward::Seed);
        Self {
            seed,
            crash,
            unit,
            toward,
        }
    }

    fn alone(crash: &'a [u8], toward: Toward) -> Self {
        let (seed, unit) = (toward.stand_in(crash, Unit::Byte), Unit::Byte);
        Self {
            seed,
            crash,
            unit,
            toward,
        }
    }

    fn run(
        &self,
        strategy: Strategy,
        jobs: u32,
        crashes: impl Fn(&[u8]) -> bool,
    ) -> (Vec<u8>, Trial) {
        let mut builder = Builder::new(self.unit, self.toward);
        builder.add(&self.seed, self.crash).unwrap();
        let list = Arc::new(builder.finish().unwrap());
        let search = Search::new(list.clone(), &settings(strategy, 1));
        let trial = drive(search, jobs, |mask| {
            crash_if(crashes(&list.apply(&self.seed, self.crash, mask)))
        });
        assert!(
            trial
                .progress
                .stop_reason
                .is_some_and(StopReason::is_finished)
        );
        (
            list.apply(&self.seed, self.crash, &trial.progress.best),
            trial,
        )
    }
}

fn has(file: &[u8], word: &str) -> bool {
    file.windows(word.len())
        .any(|window| window == word.as_bytes())
}

fn prose(lines: u32) -> String {
    (0..lines)
        .map(|line| format!("line {line} says {}\n", line * 7919 % 1000))
        .collect()
}

#[test]
fn edits_are_reverted_down_to_the_unit_asked_for() {
    let seed = prose(40);
    let edit = |text: &str, changes: &[(&str, &str)]| {
        let apply = |text: String, &(old, new): &(&str, &str)| text.replacen(old, new, 1);
        changes.iter().fold(text.to_owned(), apply)
    };
    let noise = [
        ("line 3 ", "l"),
        ("30 says", "30 never says"),
        ("line 35", "LINE 35"),
    ];
    let needed = [("line 10 ", "line 10 ##!## "), ("line 20", "wine 20")];
    let crash = edit(&edit(&seed, &noise), &needed);
    // 'l' to 'w' flips four bits, of which only the lowest matters.
    let is_odd = |word: &[u8]| word[0] & 1 == 1 && word.ends_with(b"ine 20");
    let crashes = |file: &[u8]| has(file, "!") && file.windows(7).any(is_odd);
    for (unit, kept) in [
        (Unit::Line, needed),
        (
            Unit::Byte,
            [("line 10 ", "line 10 !"), ("line 20", "wine 20")],
        ),
        (
            Unit::Bit,
            [("line 10 ", "line 10 !"), ("line 20", "mine 20")],
        ),
    ] {
        for strategy in BOTH {
            let (result, _) =
                Job::new(seed.as_bytes(), crash.as_bytes(), unit).run(strategy, 1, crashes);
            assert_eq!(
                String::from_utf8(result).unwrap(),
                edit(&seed, &kept),
                "{unit:?} {strategy:?}"
            );
        }
    }
}

#[test]
fn a_smaller_cause_in_another_edit_is_found() {
    let seed = prose(40);
    for (first, second) in [("<<<<<<<<", "!"), ("!", "<<<<<<<<")] {
        let crash = format!(
            "{}{first}{}{second}{}",
            &seed[..100],
            &seed[100..500],
            &seed[500..]
        );
        let job = Job::new(seed.as_bytes(), crash.as_bytes(), Unit::Bit);
        let (result, _) = job.run(Strategy::Auto, 1, |file| {
            has(file, "!") || has(file, "<<<<<<<<")
        });
        assert_eq!(result.len(), seed.len() + 1);
    }
}

#[test]
fn with_no_seed_a_file_is_shrunk_or_blanked_or_both() {
    let crash = format!("{}key=secret;{}", prose(20), prose(20));
    let crashes = |file: &[u8]| {
        file.windows(11)
            .any(|word| word.starts_with(b"key=") && word[10] == b';')
    };
    let gap = ".".repeat(prose(20).len());
    for strategy in BOTH {
        let result = |toward| {
            Job::alone(crash.as_bytes(), toward)
                .run(strategy, 1, crashes)
                .0
        };
        assert_eq!(result(Toward::Empty), b"key=secret;");
        assert_eq!(result(Toward::EmptyThenFill(b'.')), b"key=......;");
        assert_eq!(
            result(Toward::Fill(b'.')),
            format!("{gap}key=......;{gap}").as_bytes()
        );
    }
}

#[test]
fn a_crash_that_needs_only_length_is_blanked_entirely() {
    let crash = prose(10);
    for strategy in BOTH {
        let result = |toward| {
            Job::alone(crash.as_bytes(), toward)
                .run(strategy, 1, |file| file.len() >= 20)
                .0
        };
        assert_eq!(result(Toward::Fill(0)), vec![0; crash.len()]);
        assert_eq!(result(Toward::EmptyThenFill(0)), [0; 20]);
    }
}

#[test]
fn records_that_must_go_whole_are_cut_in_few_runs_with_any_number_of_jobs() {
    let row = |index: u8| [b'R', index, 1, 2, 3, 4, 5, 6, 7, 8, 9];
    let crash: Vec<u8> = (100..250).flat_map(row).collect();
    let crashes = |file: &[u8]| {
        let (rows, rest) = file.as_chunks::<11>();
        rest.is_empty()
            && rows.iter().all(|row| row[0] == b'R')
            && rows.iter().any(|row| row[1] == 170)
    };
    let job = Job::alone(&crash, Toward::Empty);
    let (result, trial) = job.run(Strategy::Auto, 1, crashes);
    assert_eq!(result, row(170));
    assert!(trial.runs.len() < 500, "{}", trial.runs.len());
    assert_eq!(
        job.run(Strategy::Auto, 4, crashes).1.findings,
        trial.findings
    );
}

#[test]
fn a_large_file_that_cannot_shrink_is_soon_blanked() {
    let crash = vec![7; 100_000];
    let job = Job::alone(&crash, Toward::EmptyThenFill(0));
    let (result, trial) = job.run(Strategy::Auto, 1, |file| {
        file.len() == 100_000 && file[77_777] == 7
    });
    assert_eq!(result.iter().filter(|&&byte| byte != 0).count(), 1);
    assert_eq!(trial.progress.stop_reason, Some(StopReason::EachNeeded));
    assert!(trial.runs.len() < 500, "{}", trial.runs.len());
}

#[test]
fn millions_of_changes_are_narrowed_in_blocks() {
    let crash = vec![7; 3_000_000];
    let needed = [5, 1_234_567, 2_999_999];
    let crashes = |file: &[u8]| needed.iter().all(|&offset| file[offset] == 7);
    for strategy in BOTH {
        let (_, trial) = Job::alone(&crash, Toward::Fill(0)).run(strategy, 1, crashes);
        assert_eq!(
            trial.progress.best,
            needed.map(|offset| offset as u32).into_iter().collect()
        );
        assert!(trial.runs.len() < 400, "{}", trial.runs.len());
    }
}
