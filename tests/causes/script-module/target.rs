//! Loads a bytecode module from standard input, verifies it and runs each function.
use std::io::Read;

#[derive(Clone, Copy)]
enum Op {
    Load(usize),
    Add(usize),
    Xor(usize),
    Rotate(u32),
    SkipIfOdd(usize),
    Jump(usize),
    Return,
}

struct Module {
    constants: Vec<u32>,
    functions: Vec<Vec<Op>>,
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, n: usize) -> Result<&'a [u8], &'static str> {
        let (head, rest) = self.0.split_at_checked(n).ok_or("truncated")?;
        self.0 = rest;
        Ok(head)
    }

    fn count(&mut self) -> Result<usize, &'static str> {
        let b = self.take(2)?;
        Ok(u16::from_le_bytes([b[0], b[1]]) as usize)
    }
}

fn verify(code: &[u8], constants: usize) -> Result<(), &'static str> {
    let length = (code.len() / 2) as isize;
    if length == 0 || code[code.len() - 2] != 6 {
        return Err("function does not end in a return");
    }
    for (at, pair) in code.chunks_exact(2).enumerate() {
        match pair[0] {
            0..=2 if pair[1] as usize >= constants => return Err("no such constant"),
            4 | 5 => {
                let target = at as isize + 1 + pair[1] as i8 as isize;
                if target < 0 || target >= length {
                    return Err("branch out of the function");
                }
            }
            7.. => return Err("unknown opcode"),
            _ => {}
        }
    }
    Ok(())
}

fn lower(code: &[u8]) -> Vec<Op> {
    let mut ops = Vec::with_capacity(code.len() / 2);
    for pair in code.chunks_exact(2) {
        let next = ops.len() + 1;
        let operand = pair[1];
        ops.push(match pair[0] {
            0 => Op::Load(operand as usize),
            1 => Op::Add(operand as usize),
            2 => Op::Xor(operand as usize),
            3 => Op::Rotate(operand as u32 % 32),
            4 => Op::SkipIfOdd(next.wrapping_add(operand as usize)),
            5 => Op::Jump(next.wrapping_add(operand as i8 as usize)),
            _ => Op::Return,
        });
    }
    ops
}

fn load(bytes: &[u8]) -> Result<Module, &'static str> {
    let mut input = Cursor(bytes);
    if input.take(4)? != b"BCM1" {
        return Err("not a module");
    }
    let mut module = Module { constants: Vec::new(), functions: Vec::new() };
    for _ in 0..input.count()? {
        let b = input.take(4)?;
        module.constants.push(u32::from_le_bytes([b[0], b[1], b[2], b[3]]));
    }
    for _ in 0..input.count()? {
        let debug_size = input.count()?;
        input.take(debug_size)?;
        let length = input.count()?;
        let code = input.take(length * 2)?;
        verify(code, module.constants.len())?;
        module.functions.push(lower(code));
    }
    Ok(module)
}

fn run(ops: &[Op], constants: &[u32]) -> Option<u32> {
    let (mut pc, mut value) = (0, 0u32);
    for _ in 0..10_000 {
        let op = ops[pc];
        pc += 1;
        match op {
            Op::Load(k) => value = constants[k],
            Op::Add(k) => value = value.wrapping_add(constants[k]),
            Op::Xor(k) => value ^= constants[k],
            Op::Rotate(n) => value = value.rotate_left(n),
            Op::SkipIfOdd(target) if value & 1 == 1 => pc = target,
            Op::SkipIfOdd(_) => {}
            Op::Jump(target) => pc = target,
            Op::Return => return Some(value),
        }
    }
    None
}

fn main() {
    let mut bytes = Vec::new();
    let read = std::io::stdin().read_to_end(&mut bytes).map_err(|_| "cannot read the input");
    let module = read.and_then(|_| load(&bytes)).unwrap_or_else(|why| {
        eprintln!("module: {why}");
        std::process::exit(1)
    });
    for (index, function) in module.functions.iter().enumerate() {
        match run(function, &module.constants) {
            Some(value) => println!("{index}: {value:08x}"),
            None => println!("{index}: out of fuel"),
        }
    }
}
