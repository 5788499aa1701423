//! Pairing the steps of two runs.

use iced_x86::Code::{
    Add_rm32_imm32 as ADD, Call_rel32_64 as CALL, Cmp_rm32_imm32 as CMP, Ja_rel32_64 as JA,
    Je_rel32_64 as JE, Jmp_rel32_64 as JMP, Mov_r32_imm32 as SET, Sub_rm32_imm32 as SUB,
};

use super::machine::{BUFFER, ToyProgram, at, entry, go, load, ret, store, with};
use crate::align::StepPairing;
use crate::compare::Incomparable;
use crate::trace::NONE;

const INDEX: u64 = 0x2000;
const OTHER: u64 = 0x2100;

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
