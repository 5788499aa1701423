//! Arithmetic that overflows in the crashing run and not in the clean one.

use iced_x86::{Mnemonic, OpKind, Register};

use super::flow::{DependencyKind, Flow};
use super::trace::{RunTrace, Value};
use crate::{Operation, register_number};

/// The exact result, if that has too many bits for its place.
pub fn overflow(flow: &Flow, step: u32) -> Option<i128> {
    let operation = flow.crashing.operation(step)?;
    let judge = |trace: &RunTrace, step: u32, maker: &dyn Fn(u32) -> Option<u32>| {
        let inputs = operands(flow, trace, operation, step, maker)?;
        Some(check(operation, &inputs, trace.value(maker(step)?)?))
    };
    let ours = judge(flow.crashing, step, &Some)??;
    let theirs = judge(flow.clean, step, &|it| flow.partner(it))?;
    theirs.is_none().then_some(ours)
}

/// The values that an instruction worked on in `trace`. `step` is always the crashing run's, and
/// `in_trace` finds the step of `trace` that matches one of the crashing run's.
fn operands(
    flow: &Flow,
    trace: &RunTrace,
    operation: &Operation,
    step: u32,
    in_trace: &dyn Fn(u32) -> Option<u32>,
) -> Option<Vec<Value>> {
    let instruction = &operation.instruction;
    let register = |wanted| {
        let dependencies = flow.dependencies(step).iter();
        let mut makers = dependencies.filter(|it| it.link == DependencyKind::Register);
        makers.find_map(|maker| {
            let mut results = trace.results(in_trace(maker.step)?);
            let found = results.find(|&(it, _)| register_number(it) == register_number(wanted));
            found.map(|(_, value)| value)
        })
    };
    let is_copy = matches!(
        instruction.mnemonic(),
        Mnemonic::Mov | Mnemonic::Movzx | Mnemonic::Movsx | Mnemonic::Movsxd
    );
    if instruction.mnemonic() == Mnemonic::Lea {
        let terms = [instruction.memory_base(), instruction.memory_index()];
        let scales = [1, instruction.memory_index_scale().into()];
        let term = |at: usize| match terms[at] {
            Register::None => Some(Value::new(0, 8)),
            other => register(other)
                .map(|it| Value::new(it.bits.wrapping_mul(scales[at]), it.width as usize / 8)),
        };
        return Some(vec![
            term(0)?,
            term(1)?,
            Value::new(instruction.memory_displacement64(), 8),
        ]);
    }
    let first = u32::from(is_copy || instruction.op_count() == 3);
    let operand = |at| match instruction.op_kind(at) {
        OpKind::Register => register(instruction.op_register(at)),
        OpKind::Memory if operation.store.is_none() => trace.content(in_trace(step)?),
        _ => Some(Value::new(instruction.try_immediate(at).ok()?, 8)),
    };
    (first..instruction.op_count()).map(operand).collect()
}

fn check(operation: &Operation, inputs: &[Value], result: Value) -> Option<i128> {
    use Mnemonic::*;
    let exact = |read: fn(Value) -> i128| match (operation.instruction.mnemonic(), inputs) {
        (Mov | Movzx | Movsx | Movsxd, &[a]) => Some(read(a)),
        (And, &[a, mask]) if matches!(mask.bits, 0xff | 0xffff) => Some(read(a)),
        (Add, &[a, b]) => Some(read(a) + read(b)),
        (Lea, &[a, b, constant]) => Some(read(a) + read(b) + i128::from(constant.signed())),
        (Sub, &[a, b]) => Some(read(a) - read(b)),
        (Imul, &[a, b]) => read(a).checked_mul(read(b)),
        (Shl, &[a, b]) if b.bits < 64 => Some(read(a) << b.bits),
        _ => None,
    };
    let (unsigned, signed) = (exact(|it| it.bits.into())?, exact(|it| it.signed().into())?);
    let is_kept = |value: i128| value == result.bits.into() || value == result.signed().into();
    (!is_kept(unsigned) && !is_kept(signed)).then_some(unsigned)
}

pub fn is_arithmetic(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    matches!(
        mnemonic,
        Add | Sub | Inc | Dec | Neg | Imul | Mul | Div | Idiv | Lea
    ) || matches!(
        mnemonic,
        Shl | Shr | Sar | Shlx | Shrx | Sarx | And | Or | Xor | Not
    ) || matches!(mnemonic, Cvttsd2si | Cvttss2si)
}
