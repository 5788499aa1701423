//! What a log keeps of a run's records.

use iced_x86::Code::{Call_rel32_64, Mov_r32_imm32};

use super::machine::{ToyProgram, go, ret, with};
use crate::{ChunkDigests, CodeListing, CrashKind, LogWriter, RunLog, RunTrace};

/// Its block 1 logs one value.
fn listing() -> CodeListing {
    ToyProgram::of(&[&[with(Mov_r32_imm32, 0)]]).listing
}

fn add(writer: &mut LogWriter, values: impl IntoIterator<Item = u64>, listing: &CodeListing) {
    values
        .into_iter()
        .for_each(|it| writer.add(0, &[1, it], listing));
    writer.cut(0, listing);
}

fn log(values: impl IntoIterator<Item = u64>, shared: ChunkDigests) -> RunLog {
    let (mut writer, listing) = (LogWriter::dropping(shared), listing());
    add(&mut writer, values, &listing);
    writer.finish(None, &listing)
}

fn values(log: &RunLog) -> Vec<u64> {
    let words = log.chunks.iter().flat_map(|it| &it.words);
    words.skip(1).step_by(2).copied().collect()
}

#[test]
fn a_log_drops_what_the_other_run_shares_even_after_an_insertion() {
    let whole = log(0..50_000, ChunkDigests::new());
    assert!(values(&whole).into_iter().eq(0..50_000));
    let changed = (0..20_000).chain([99_999]).chain(20_000..50_000);
    let kept = values(&log(changed, whole.digests));
    assert!(kept.contains(&99_999));
    assert!(kept.len() < 5000, "{}", kept.len());
}

#[test]
fn a_log_ends_at_the_fault_that_is_blamed() {
    let (mut writer, listing) = (LogWriter::default(), listing());
    add(&mut writer, 0..10, &listing);
    let fault = writer.checkpoint(CrashKind::Faulted);
    add(&mut writer, 10..20_000, &listing);
    let log = writer.finish(Some(fault), &listing);
    assert!(values(&log).into_iter().eq(0..10));
    assert_eq!(RunTrace::new(&log, &listing).fault, Some(9));
}

#[test]
fn a_handler_that_returns_is_no_part_of_its_threads_path() {
    let (mut writer, listing) = (LogWriter::default(), listing());
    add(&mut writer, 0..2, &listing);
    let start = writer.position();
    add(&mut writer, 2..4, &listing);
    writer.mark_handler(0, start);
    add(&mut writer, 4..5, &listing);
    let trace = RunTrace::new(&writer.finish(None, &listing), &listing);
    assert_eq!(trace.threads, [vec![0, 1, 4], vec![2, 3]]);
}

#[test]
fn a_damaged_record_ends_what_is_taken_from_a_thread() {
    let (mut writer, listing) = (LogWriter::default(), listing());
    writer.add(0, &[1, 7, 12_345, 1, 8], &listing);
    writer.add(0, &[1], &listing);
    writer.cut(0, &listing);
    assert_eq!(values(&writer.finish(None, &listing)), [7]);
}

#[test]
fn each_step_knows_the_calls_that_it_lies_in() {
    let call = |line| [go(Call_rel32_64, line), ret()];
    let program = ToyProgram::of(&[&call(2), &call(3), &[ret()]]);
    let trace = program.trace(&[0]);
    let lines = |step| {
        let chain = trace.call_chain(step);
        Vec::from_iter(chain.map(|it| program.line_of(trace.step(it).operation)))
    };
    assert_eq!([3, 4, 5].map(lines), [vec![3, 2, 1], vec![2, 1], vec![1]]);
}
