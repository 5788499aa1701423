//! Evidence in words. Each sentence says what was counted or tried, and no more.

use unflip_core::explanation::StepRole;

use crate::Operation;
use crate::experiment::Remedy;
use crate::patch::{PatchKind, Relation};
use crate::population::{Predicate, Separation};
use crate::profile::{ADDRESS, seen};
use crate::slice_lines::SliceLine;
use crate::trace::Value;

/// The two sides of a comparison, or an instruction's value and nothing, each by name if it has one.
pub type OperandNames = [Option<String>; 2];

/// `operation` has the operands that the predicate is about.
pub fn separation(found: &Separation, operation: &Operation, names: OperandNames) -> String {
    let [left, right] = names.map(|it| it.map(|name| format!("`{name}`")));
    let is_named = left.is_some();
    let bytes = operation.watched().map_or(8, |it| it.width() as usize / 8);
    let subject = left.unwrap_or_else(|| {
        let verb = match (operation.store, operation.load) {
            _ if operation.is_comparison() => "compared",
            (Some(_), _) => "stored",
            (_, Some(_)) => "loaded",
            _ => "worked out",
        };
        format!("The value {verb}")
    });
    let fact = match found.predicate {
        Predicate::Runs => "This line runs".into(),
        Predicate::Repeats(count) => format!("This branch runs {count} times or more"),
        Predicate::AtMost(0) => format!("{subject} is 0 here"),
        Predicate::AtLeast(1 | ADDRESS) => format!("{subject} is not 0 here"),
        Predicate::AtMost(ADDRESS) => format!("{subject} is an address or a small number here"),
        Predicate::AtMost(value) => match Value::new(value, bytes).signed() {
            most @ -0x100_0000..0 if bytes >= 4 => {
                format!("{subject} is not between {} and -1 here", most + 1)
            }
            _ => format!("{subject} is at most {} here", unsigned(value)),
        },
        Predicate::AtLeast(value) => match Value::new(value, bytes).signed() {
            -1 if bytes >= 4 => format!("{subject} is -1 here"),
            least @ -0x100_0000..0 if bytes >= 4 => {
                format!("{subject} is between {least} and -1 here")
            }
            _ => format!("{subject} is at least {} here", unsigned(value)),
        },
        Predicate::Sees(bits) => {
            let constant = operation
                .constant()
                .map(|it| Value::new(it, bytes).to_string());
            let is_same =
                operation.instruction.op0_register() == operation.instruction.op1_register();
            let (subject, other) = match operation.is_test() {
                true if is_same => (subject, "0".into()),
                true => ("The value of the bits tested".into(), "0".into()),
                false => match constant.or(right) {
                    Some(other) => (subject, other),
                    None if is_named => (subject, "what it is compared with".into()),
                    None => ("The first value compared".into(), "the second".into()),
                },
            };
            format!("{subject} {} {other} here", relation(bits))
        }
    };
    let crashing = match found.crashing {
        [1, 1] => "the crashing run".into(),
        [some, all] if some == all => format!("all {all} crashing runs"),
        [some, all] => format!("{some} of {all} crashing runs"),
    };
    let passing = match found.passing {
        [0, 1] => "not in the one passing run that gets".into(),
        [0, all] => format!("in none of {all} passing runs that get"),
        [some, all] => format!("in {some} of {all} passing runs that get"),
    };
    format!("{fact} in {crashing}, and {passing} this far.")
}

fn unsigned(value: u64) -> String {
    match value {
        ..0x100_0000 => value.to_string(),
        _ => format!("{value:#x}"),
    }
}

fn relation(bits: u16) -> &'static str {
    let is_above = bits & seen::UNEQUAL == seen::ABOVE || bits & seen::UNEQUAL == seen::GREATER;
    match bits {
        seen::EQUAL => "equals",
        seen::UNEQUAL => "differs from",
        seen::ONE_ABOVE => "is one more than",
        seen::ONE_BELOW => "is one less than",
        _ if bits & seen::EQUAL != 0 && is_above => "is at least",
        _ if bits & seen::EQUAL != 0 => "is at most",
        _ if is_above => "is more than",
        _ => "is less than",
    }
}

/// `source` is the text of the line, if the changed instruction compares two variables there. A
/// compiler is free to move a constant, so then the line says nothing about the instruction.
pub fn remedy(remedy: &Remedy, operation: &Operation, source: Option<&str>) -> String {
    let change = match remedy.patch.kind {
        PatchKind::Condition(new) => {
            let neighbours =
                Relation::of(&operation.instruction).map_or(&[][..], Relation::neighbours);
            match neighbours.iter().position(|&it| it == new) {
                Some(0) => match source.and_then(only_ordering) {
                    Some((old, new)) => format!("`{new}` for `{old}`"),
                    None => "the check's limit moved by one".into(),
                },
                Some(1) => "the check's signedness changed".into(),
                _ => "the check changed to one for equality".into(),
            }
        }
        PatchKind::Constant(_) => "the check's limit moved by one".into(),
        PatchKind::NotZero(_) => "another value in place of 0".into(),
        PatchKind::Larger => "a larger block".into(),
        _ if operation.is_call() => "the call left out".into(),
        _ if operation.store.is_some() => "the store left out".into(),
        _ => "the branch always going the other way".into(),
    };
    let crashing = match remedy.stopped {
        1 => "the crash stops".into(),
        count => format!("{count} of {count} crashes stop"),
    };
    let [kept, tried] = remedy.kept;
    format!("With {change}, {crashing}, and {kept} of {tried} passing runs end as before.")
}

/// The one ordering in a line of source, and what it is when it is off by one.
fn only_ordering(source: &str) -> Option<(&'static str, &'static str)> {
    let orderings = [("<", "<="), ("<=", "<"), (">", ">="), (">=", ">")];
    let words = source.split_whitespace();
    let mut found = words.filter_map(|word| orderings.into_iter().find(|it| it.0 == word));
    found.next().filter(|_| found.next().is_none())
}

pub fn heap(role: StepRole) -> String {
    let verb = if role == StepRole::Frees {
        "freed"
    } else {
        "allocated"
    };
    format!("The sanitizer says that the block is {verb} here.")
}

/// What a line does in a comparison of two runs.
pub fn slice(line: &SliceLine) -> String {
    let [passing, crashing] = &line.values;
    let value = crashing.as_deref().unwrap_or("a value");
    let instead = passing.as_ref().filter(|_| passing != crashing);
    let instead = instead.map_or(String::new(), |it| format!(" in place of {it}"));
    if let Some(exact) = line.overflow {
        return format!(
            "The result, {exact}, does not fit and becomes {value}. In a passing run it fits."
        );
    }
    match line.role {
        StepRole::Reads => format!("It takes {value}{instead} from the input."),
        StepRole::Computes => format!("It comes to {value}{instead}, which the crash depends on."),
        StepRole::Passes => {
            format!("This check sees {value}{instead}, which the crash depends on.")
        }
        StepRole::Branches => {
            "A passing run takes the other branch here, and the crash depends on that.".into()
        }
        StepRole::Enters => {
            "The crashing run comes here after a branch that the crash depends on.".into()
        }
        StepRole::Skips => {
            "A passing run writes memory here that the crashing run reads without that.".into()
        }
        StepRole::Sizes => {
            format!("It asks for a block of {value} bytes{instead}, which the crash depends on.")
        }
        StepRole::Frees => "It frees a block, and the crash depends on that.".into(),
        StepRole::Stores => {
            format!("It stores {value}{instead}, and the crash depends on what is read back.")
        }
        StepRole::Crashes => "The program crashes here.".into(),
        StepRole::Changed => "The commit that brought the bug in changed it.".into(),
    }
}
