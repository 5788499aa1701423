//! Pairing two runs, and following their differences.

use iced_x86::Code::{
    Add_rm32_imm32 as ADD, Call_rel32_64 as CALL, Cmp_rm32_imm32 as CMP, Ja_rel32_64 as JA,
    Je_rel32_64 as JE, Jmp_rel32_64 as JMP, Mov_r32_imm32 as SET, Sub_rm32_imm32 as SUB,
};
use unflip_core::explanation::{Explanation, StepRole};

use super::machine::{BUFFER, ToyProgram, at, entry, go, load, ret, store, with};
use crate::align::StepPairing;
use crate::compare::Incomparable;
use crate::trace::NONE;

const INDEX: u64 = 0x2000;
const OTHER: u64 = 0x2100;
/// It has 16 entries, and then the mapped memory ends.
const TABLE: u64 = 0x1_0000 - 64;

fn first_suspect(explanation: &Explanation) -> (u32, StepRole) {
    let first = &explanation.suspects[0];
    (first.site.line.unwrap(), first.role)
}

fn trail(explanation: &Explanation) -> Vec<(u32, StepRole)> {
    let steps = explanation.trail.iter();
    Vec::from_iter(steps.map(|it| (it.site.line.unwrap(), it.role)))
}

/// The lines of the first run's steps that the second run has no step for.
fn unpaired_lines(program: &ToyProgram, inputs: [&[u32]; 2]) -> Vec<u64> {
    let [one, other] = inputs.map(|it| program.trace(it));
    let pairing = StepPairing::of(&one, &other);
    let steps = one.steps.iter().zip(pairing.partner);
    let unpaired = steps.filter(|it| it.1 == NONE && it.0.operation != NONE);
    let mut lines = Vec::from_iter(unpaired.map(|it| program.line_of(it.0.operation)));
    lines.dedup();
    lines
}

#[test]
fn runs_are_paired_again_where_two_branches_meet() {
    let program = ToyProgram::of(&[
        &[load(at(BUFFER)), with(CMP, 0), go(JE, 3)],
        &[go(CALL, 5), go(JMP, 4)],
        &[with(SET, 1)],
        &[go(CALL, 5), ret()],
        &[store(at(OTHER)), ret()],
    ]);
    // The helper that both runs call later is not mistaken for the call that only one makes.
    assert_eq!(unpaired_lines(&program, [&[1], &[0]]), [2, 5, 2]);
    assert_eq!(unpaired_lines(&program, [&[0], &[1]]), [3]);
}

#[test]
fn runs_are_paired_again_after_a_loop_with_more_turns_in_one() {
    let program = ToyProgram::of(&[
        &[load(at(BUFFER))],
        &[with(CMP, 0), go(JE, 4)],
        &[with(SUB, 1), go(JMP, 2)],
        &[store(at(OTHER)), ret()],
    ]);
    assert_eq!(unpaired_lines(&program, [&[3], &[1]]), [3, 2, 3, 2]);
}

#[test]
fn runs_meet_again_after_two_cases_of_a_switch_that_can_end_its_loop() {
    let next_word = [load(at(INDEX)), load(entry(BUFFER))];
    let mut program = ToyProgram::of(&[
        &[next_word[0], next_word[1], with(CMP, 1), go(JA, 3)],
        &[go(CALL, 6), with(CMP, 0), go(JE, 5), go(JMP, 4)],
        &[with(CMP, 3), go(JE, 5)],
        &[load(at(INDEX)), with(ADD, 1), store(at(INDEX)), go(JMP, 1)],
        &[ret()],
        &[store(at(OTHER))],
        &[store(at(OTHER))],
        &[ret()],
    ]);
    // The branch on line 1 has its post-dominator on line 5, but the runs meet on line 4.
    for dropped_line in [None, Some(7)] {
        program.dropped_line = dropped_line;
        let unpaired = unpaired_lines(&program, [&[1, 1, 0], &[2, 1, 3]]);
        assert!(
            unpaired.contains(&2) && !unpaired.contains(&4),
            "{unpaired:?}"
        );
    }
}

#[test]
fn the_trail_follows_a_value_through_memory_and_leaves_out_what_the_crash_does_not_use() {
    let program = ToyProgram::of(&[
        &[load(at(BUFFER))],
        &[store(at(INDEX))],
        &[load(at(BUFFER + 4)), store(at(OTHER))],
        &[load(at(INDEX)), load(entry(TABLE)), ret()],
    ]);
    let found = program.explain(&[3, 7], &[99, 7]);
    let expected = [
        (1, StepRole::Reads),
        (2, StepRole::Stores),
        (4, StepRole::Crashes),
    ];
    assert_eq!(trail(&found), expected);
    assert_eq!(first_suspect(&found), (2, StepRole::Stores));
    let values = [&found.trail[1].clean, &found.trail[1].crashing];
    assert_eq!(values.map(|it| it.as_deref()), [Some("3"), Some("99")]);
}

#[test]
fn a_subtraction_that_wraps_is_the_first_suspect() {
    let program = ToyProgram::of(&[
        &[load(at(BUFFER))],
        &[with(SUB, 4)],
        &[store(at(INDEX))],
        &[load(at(INDEX)), load(entry(TABLE)), ret()],
    ]);
    let found = program.explain(&[8], &[2]);
    assert_eq!(first_suspect(&found), (2, StepRole::Computes));
}

#[test]
fn a_check_that_is_off_by_one_is_the_first_suspect() {
    let program = ToyProgram::of(&[
        &[load(at(BUFFER))],
        &[with(CMP, 16), go(JA, 5)],
        &[store(at(INDEX))],
        &[load(at(INDEX)), load(entry(TABLE))],
        &[ret()],
    ]);
    let found = program.explain(&[8], &[16]);
    assert_eq!(first_suspect(&found), (2, StepRole::Passes));
}

#[test]
fn a_branch_that_skips_a_store_is_the_first_suspect() {
    let program = ToyProgram::of(&[
        &[load(at(BUFFER))],
        &[with(CMP, 8), go(JA, 4)],
        &[with(SET, 0x1000), store(at(INDEX))],
        &[load(at(INDEX)), load(entry(0)), ret()],
    ]);
    let found = program.explain(&[8], &[9]);
    assert_eq!(first_suspect(&found), (2, StepRole::Branches));
    assert!(trail(&found).contains(&(3, StepRole::Skips)), "{found:#?}");
}

#[test]
fn two_runs_of_one_file_must_reach_the_crash_by_one_path() {
    let program = ToyProgram::of(&[
        &[load(at(BUFFER)), with(CMP, 1), go(JE, 3), go(JA, 4)],
        &[store(at(OTHER))],
        &[load(at(0))],
        &[ret()],
    ]);
    assert!(program.check_repeat([&[0], &[0]]).is_ok());
    for other in [1, 2] {
        let outcome = program.check_repeat([&[0], &[other]]);
        assert!(matches!(outcome, Err(Incomparable::Unsteady)), "{other}");
    }
}
