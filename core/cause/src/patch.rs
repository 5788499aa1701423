//! A change to one instruction of the running target.

use iced_x86::{ConditionCode, Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic};
use serde::{Deserialize, Serialize};

use crate::profile::seen;

const NOP: u8 = 0x90;

/// It holds no code, so that a stored patch can do no more than those that unflip makes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodePatch {
    /// The file name of the program or library, and the instruction's distance from its start.
    pub module: String,
    pub offset: u64,
    pub kind: PatchKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PatchKind {
    /// A conditional jump, move or set acts on another relation.
    Condition(Relation),
    /// A conditional jump is always taken.
    Always,
    /// A conditional jump, a store or a call is left out.
    Skip,
    /// This is added to the instruction's constant.
    Constant(i8),
    /// Whenever the instruction gives 0, it gives this instead.
    NotZero(u64),
    /// The instruction gives twice its value, and a page more.
    Larger,
}

/// The values are the processor's own codes. *Below* and *above* compare without a sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    Below = 2,
    AboveOrEqual = 3,
    Equal = 4,
    Unequal = 5,
    BelowOrEqual = 6,
    Above = 7,
    Less = 12,
    GreaterOrEqual = 13,
    LessOrEqual = 14,
    Greater = 15,
}

impl Relation {
    pub fn of(instruction: &Instruction) -> Option<Self> {
        Some(match instruction.condition_code() {
            ConditionCode::b => Self::Below,
            ConditionCode::ae => Self::AboveOrEqual,
            ConditionCode::e => Self::Equal,
            ConditionCode::ne => Self::Unequal,
            ConditionCode::be => Self::BelowOrEqual,
            ConditionCode::a => Self::Above,
            ConditionCode::l => Self::Less,
            ConditionCode::ge => Self::GreaterOrEqual,
            ConditionCode::le => Self::LessOrEqual,
            ConditionCode::g => Self::Greater,
            _ => return None,
        })
    }

    /// The bits of [`seen`] for which it holds.
    pub fn bits(self) -> u16 {
        match self {
            Self::Below => seen::BELOW,
            Self::AboveOrEqual => seen::ABOVE | seen::EQUAL,
            Self::Equal => seen::EQUAL,
            Self::Unequal => seen::UNEQUAL,
            Self::BelowOrEqual => seen::BELOW | seen::EQUAL,
            Self::Above => seen::ABOVE,
            Self::Less => seen::LESS,
            Self::GreaterOrEqual => seen::GREATER | seen::EQUAL,
            Self::LessOrEqual => seen::LESS | seen::EQUAL,
            Self::Greater => seen::GREATER,
        }
    }

    /// What an ordering is mistaken for: itself off by one, with the other signedness, and a test
    /// for equality. A test for equality has none.
    pub fn neighbours(self) -> &'static [Self] {
        use Relation::*;
        match self {
            Below => &[BelowOrEqual, Less, Unequal],
            AboveOrEqual => &[Above, GreaterOrEqual, Equal],
            BelowOrEqual => &[Below, LessOrEqual, Equal],
            Above => &[AboveOrEqual, Greater, Unequal],
            Less => &[LessOrEqual, Below, Unequal],
            GreaterOrEqual => &[Greater, AboveOrEqual, Equal],
            LessOrEqual => &[Less, BelowOrEqual, Equal],
            Greater => &[GreaterOrEqual, Above, Unequal],
            Equal | Unequal => &[],
        }
    }
}

impl PatchKind {
    /// For a patch that acts on an instruction's result, what it makes of one.
    pub fn result(self, old: u64) -> Option<u64> {
        match self {
            Self::NotZero(value) => Some(if old == 0 { value } else { old }),
            Self::Larger => Some(old.wrapping_mul(2).wrapping_add(4096)),
            _ => None,
        }
    }

    /// The bytes that replace the instruction at the start of `code`, if the patch fits it.
    pub fn apply(self, code: &[u8]) -> Option<Vec<u8>> {
        let mut decoder = Decoder::new(64, code, DecoderOptions::NONE);
        let instruction = Some(decoder.decode()).filter(|it| !it.is_invalid())?;
        let mut bytes = code[..instruction.len()].to_vec();
        let is_short = instruction.is_jcc_short();
        let opcode = match is_short {
            true => Some(bytes.len() - 2),
            false => bytes.iter().position(|&it| it == 0x0f).map(|it| it + 1),
        };
        match self {
            Self::Condition(relation) => {
                let byte = &mut bytes[Relation::of(&instruction).and(opcode)?];
                *byte = *byte & 0xf0 | relation as u8;
            }
            Self::Always if is_short => bytes[opcode?] = 0xeb,
            Self::Always if instruction.is_jcc_near() => {
                bytes[opcode? - 1..=opcode?].copy_from_slice(&[NOP, 0xe9]);
            }
            Self::Skip if instruction.flow_control() != FlowControl::Return => bytes.fill(NOP),
            Self::Constant(more) => {
                let places = decoder.get_constant_offsets(&instruction);
                let (start, size) = match instruction.mnemonic() {
                    Mnemonic::Lea => (places.displacement_offset(), places.displacement_size()),
                    _ => (places.immediate_offset(), places.immediate_size()),
                };
                let field = bytes.get_mut(start..start + size).filter(|_| size > 0)?;
                let old = field.iter().rfold(0, |all, &it| all << 8 | u64::from(it));
                let old = (old << (64 - 8 * size)).cast_signed();
                let new = old.checked_add(i64::from(more) << (64 - 8 * size))? >> (64 - 8 * size);
                field.copy_from_slice(&new.to_le_bytes()[..size]);
            }
            Self::Always | Self::Skip | Self::NotZero(_) | Self::Larger => return None,
        }
        Some(bytes)
    }
}

impl CodePatch {
    /// Whether the two do the same to one instruction, apart from what stands in for a 0.
    pub fn is_like(&self, other: &Self) -> bool {
        let are_values = matches!(
            [self.kind, other.kind],
            [PatchKind::NotZero(_), PatchKind::NotZero(_)]
        );
        (&self.module, self.offset) == (&other.module, other.offset)
            && (self.kind == other.kind || are_values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_keeps_the_length_and_the_target_of_its_instruction() {
        let patched = |kind: PatchKind, code: &[u8]| kind.apply(&[code, &[0xcc; 8]].concat());
        let below = PatchKind::Condition(Relation::Below);
        // `jbe` short and near, and `cmovbe rax, rcx`.
        assert_eq!(patched(below, &[0x76, 0x0f]).unwrap(), [0x72, 0x0f]);
        assert_eq!(
            patched(below, &[0x48, 0x0f, 0x46, 0xc1]).unwrap(),
            [0x48, 0x0f, 0x42, 0xc1]
        );
        let near = [0x0f, 0x86, 1, 2, 0, 0];
        assert_eq!(
            patched(PatchKind::Always, &near).unwrap(),
            [NOP, 0xe9, 1, 2, 0, 0]
        );
        assert_eq!(patched(PatchKind::Skip, &near).unwrap(), [NOP; 6]);
        // `lea eax, [rdi - 256]`, and `cmp eax, 127`, whose one byte has no room for 128.
        let sum = patched(PatchKind::Constant(-1), &[0x8d, 0x87, 0, 0xff, 0xff, 0xff]);
        assert_eq!(sum.unwrap(), [0x8d, 0x87, 0xff, 0xfe, 0xff, 0xff]);
        assert_eq!(patched(PatchKind::Constant(1), &[0x83, 0xf8, 0x7f]), None);
        // `syscall` has no condition, although its opcode begins as a condition's does.
        assert_eq!(patched(below, &[0x0f, 0x05]), None);
    }
}
