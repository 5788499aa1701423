use super::kind::ClassKind::{self, *};
use crate::signature::{Crash, Register, Signature};

fn fault(instruction: &str, address: Option<u64>, registers: &[(&str, u64)]) -> Crash {
    let register = |&(name, value): &(&str, u64)| Register {
        name: name.into(),
        value: format!("{value:#x}"),
    };
    Crash {
        signal: Some("SIGSEGV".into()),
        fault_address: address.map(|it| format!("{it:#x}")),
        instruction: Some(instruction.into()),
        registers: registers.iter().map(register).collect(),
        ..Crash::default()
    }
}

fn kind(crash: &Crash) -> ClassKind {
    super::of(crash, None).kind
}

#[test]
fn the_operand_at_the_faulting_address_tells_a_read_from_a_write() {
    const FAR: u64 = 0x1234_5000;
    const NOT_CANONICAL: u64 = 0x4141_4141_4141_4141;
    let registers = [("rip", 1), ("rdi", 0), ("rsi", FAR), ("rax", NOT_CANONICAL)];
    let copy = "rep movs BYTE PTR es:[rdi],BYTE PTR ds:[rsi]";
    for (instruction, address, expected) in [
        ("mov DWORD PTR [rdi+0x8],0x1", Some(8), NullWrite),
        (
            "mov eax,DWORD PTR [rdi-0x8]",
            Some(8u64.wrapping_neg()),
            NullRead,
        ),
        ("mov DWORD PTR ds:0x0,0x0", Some(0), NullWrite),
        ("lock add DWORD PTR [rsi],0x1", Some(FAR), WildWrite),
        ("cmp BYTE PTR [rdi+rsi*2],0x0", Some(2 * FAR), WildRead),
        (
            "vmovdqu8 YMMWORD PTR [rsi-0x10]{k1},ymm16",
            Some(FAR),
            WildWrite,
        ),
        ("fld QWORD PTR [rsi]", Some(FAR), WildRead),
        ("fstp QWORD PTR [rsi]", Some(FAR), WildWrite),
        (
            "mov DWORD PTR [rip+0xe0],0x1 # 0x12345000 <a,b>",
            Some(FAR),
            WildWrite,
        ),
        (copy, Some(0), NullWrite),
        (copy, Some(FAR), WildRead),
        ("mov BYTE PTR [rax],dl", None, WildWrite),
        ("call rax", None, WildJump),
        ("call QWORD PTR [rsi]", None, WildJump),
        ("call QWORD PTR [rax]", None, WildRead),
        ("call QWORD PTR [rdi+0x10]", Some(16), NullRead),
        ("ret", None, CorruptReturn),
        // It is only misaligned.
        ("movaps XMMWORD PTR [rsi+0x1],xmm0", None, BadAccess),
        (
            "cmp BYTE PTR [rsi+0x7fff8000],0x0",
            Some(FAR + 0x7fff_8000),
            BadAccess,
        ),
    ] {
        let crash = fault(instruction, address, &registers);
        assert_eq!(kind(&crash), expected, "{instruction}");
    }
    let crash = fault("mov BYTE PTR [rax+0x2],dl", None, &registers);
    assert_eq!(super::address(&crash), Some(NOT_CANONICAL + 2));
}

#[test]
fn another_processors_access_has_a_direction_only_if_its_instruction_is_known() {
    let kinds = ["str w1, [x0]", "ldrb w0, [x0, #4]", "sw a1,0(a0)"]
        .map(|instruction| kind(&fault(instruction, Some(4), &[("pc", 1)])));
    assert_eq!(kinds, [NullWrite, NullRead, NullAccess]);
}

#[test]
fn a_runtimes_failure_is_classed_by_its_name() {
    for (name, output, expected) in [
        ("uncaught ValueError", "", Exception),
        ("uncaught AssertionError", "", Assertion),
        ("uncaught RecursionError", "", StackExhaustion),
        ("uncaught java.lang.OutOfMemoryError", "", MemoryExhaustion),
        ("uncaught std::bad_alloc", "", MemoryExhaustion),
        ("panic", "index out of bounds", Exception),
        (
            "panic",
            "assertion failed: a < b\nnote: run with",
            Assertion,
        ),
        (
            "fatal error: all goroutines are asleep - deadlock!",
            "",
            Hang,
        ),
        ("memory-leak", "", MemoryLeak),
        ("hang", "", Hang),
        ("SIGSEGV", "", BadAccess),
        ("exit status 3", "", Other),
    ] {
        let crash = Crash {
            signature: Signature::without_stack(name, Vec::new()),
            output: output.into(),
            ..Crash::default()
        };
        assert_eq!(kind(&crash), expected, "{name}");
    }
}
