//! From a population, a slice and experiments to suspects.

use iced_x86::Code::{
    Call_rel32_64 as CALL, Cmp_rm32_imm32 as CMP, Ja_rel32_64 as JA, Je_rel32_64 as JE,
    Mov_r32_imm32 as SET, Pop_r64 as POP, Push_r64 as PUSH, Sub_rm32_imm32 as SUB,
};
use iced_x86::{Instruction, Register};
use unflip_core::explanation::{Explanation, StepRole};

use super::machine::{BUFFER, ToyProgram, at, entry, go, load, ret, store, with};
use crate::experiment::Remedy;

const INDEX: u64 = 0x2000;
const OTHER: u64 = 0x2100;
/// It has 16 entries, and then the mapped memory ends.
const TABLE: u64 = 0x1_0000 - 64;

/// The result and a passing file have these first words, and the other files each of 0 to 23.
fn explain(program: &ToyProgram, result: u32, passing: u32) -> (Explanation, Vec<Remedy>) {
    let inputs = Vec::from_iter([result, passing].into_iter().chain(0..24).map(|it| [it, 7]));
    program.explain(&Vec::from_iter(inputs.iter().map(|it| &it[..])))
}

fn first_suspect(explanation: &Explanation) -> (u32, StepRole) {
    let first = &explanation.suspects[0];
    (first.site.line.unwrap(), first.role)
}

fn trail(explanation: &Explanation) -> Vec<(u32, StepRole)> {
    let steps = explanation.trail.iter();
    Vec::from_iter(steps.map(|it| (it.site.line.unwrap(), it.role)))
}

#[test]
fn the_trail_follows_a_value_through_memory_and_leaves_out_what_the_crash_does_not_use() {
    let program = ToyProgram::of(&[
        &[load(at(BUFFER))],
        &[store(at(INDEX))],
        &[load(at(BUFFER + 4)), store(at(OTHER))],
        &[load(at(INDEX)), load(entry(TABLE)), ret()],
    ]);
    let (found, _) = explain(&program, 99, 3);
    let expected = [
        (1, StepRole::Reads),
        (2, StepRole::Stores),
        (4, StepRole::Crashes),
    ];
    assert_eq!(trail(&found), expected);
    let values = [&found.trail[1].clean, &found.trail[1].crashing];
    assert_eq!(values.map(|it| it.as_deref()), [Some("3"), Some("99")]);
    assert!(
        !found.sure,
        "a check is missing, and could go on any of the lines"
    );
}

#[test]
fn a_call_that_only_saves_and_restores_the_value_is_not_on_the_trail() {
    let [push, pop] = [PUSH, POP].map(|code| Instruction::with1(code, Register::RAX).unwrap());
    let program = ToyProgram::of(&[
        &[load(at(BUFFER))],
        &[with(CMP, 3), go(JE, 3), go(CALL, 4)],
        &[load(entry(TABLE)), ret()],
        &[push, with(SET, 1), store(at(OTHER)), pop, ret()],
    ]);
    let (found, _) = explain(&program, 99, 3);
    // The check is listed because it sees the value, not because the crash depends on its branch.
    let expected = [
        (1, StepRole::Reads),
        (2, StepRole::Passes),
        (3, StepRole::Crashes),
    ];
    assert_eq!(trail(&found), expected);
}

#[test]
fn a_check_that_is_off_by_one_is_a_sure_suspect_with_its_evidence_in_numbers() {
    let program = ToyProgram::of(&[
        &[load(at(BUFFER)), with(CMP, 16), go(JA, 3)],
        &[load(entry(TABLE))],
        &[ret()],
    ]);
    let (found, remedies) = explain(&program, 16, 8);
    assert_eq!(
        (first_suspect(&found), found.sure),
        ((1, StepRole::Passes), true)
    );
    assert_eq!(
        found.suspects[0].reason,
        "`x` equals 16 here in all 2 crashing runs, and in none of 24 passing runs that get this far. \
         With the check's limit moved by one, 2 of 2 crashes stop, and 8 of 8 passing runs end as before."
    );
    assert_eq!(remedies.iter().filter(|it| it.is_repair()).count(), 1);
}

#[test]
fn a_subtraction_that_turns_negative_is_a_suspect() {
    let program = ToyProgram::of(&[
        &[load(at(BUFFER)), with(CMP, 19), go(JA, 4)],
        &[with(SUB, 4), store(at(INDEX))],
        &[load(at(INDEX)), load(entry(TABLE))],
        &[ret()],
    ]);
    let (found, _) = explain(&program, 2, 8);
    let reason = &found
        .suspects
        .iter()
        .find(|it| it.site.line == Some(2))
        .unwrap()
        .reason;
    assert!(
        reason.starts_with("`x` is between -4 and -1 here in all 5 crashing runs"),
        "{reason}"
    );
}

#[test]
fn a_branch_that_skips_a_store_is_the_first_suspect() {
    let program = ToyProgram::of(&[
        &[load(at(BUFFER))],
        &[with(CMP, 20), go(JA, 4)],
        &[with(SET, 0x1000), store(at(INDEX))],
        &[load(at(INDEX)), load(entry(0)), ret()],
    ]);
    let (found, _) = explain(&program, 22, 8);
    assert_eq!(first_suspect(&found), (2, StepRole::Branches));
    assert!(trail(&found).contains(&(3, StepRole::Skips)), "{found:#?}");
}

#[test]
fn a_change_that_only_keeps_runs_from_the_crash_is_no_repair() {
    let program = ToyProgram::of(&[
        &[load(at(BUFFER)), with(CMP, 5), go(JE, 3)],
        &[ret()],
        &[load(at(0))],
    ]);
    let (_, remedies) = explain(&program, 5, 8);
    assert_eq!(Vec::from_iter(remedies.iter().map(Remedy::is_gate)), [true]);
}
