//! One thing that a line was seen to do, and how strongly that suggests that the line is at fault.

use unflip_core::explanation::StepRole;

use super::trace::Value;

pub struct Clue {
    /// Its number among the sites.
    pub site: usize,
    pub kind: ClueKind,
    /// In the clean run, then in the crashing one.
    pub values: [Option<Value>; 2],
    /// When it happened in the crashing run.
    pub position: u64,
    /// What is taken off its kind's weight, mostly for being far from the crash.
    pub discount: i32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ClueKind {
    Read,
    Computed,
    /// The value chose another entry of a table.
    LookedUp,
    /// With the exact result.
    Overflowed(i128),
    TurnedNegative,
    /// With what the value is compared with.
    Passed(Option<Value>),
    /// A check of what the crash uses, which takes no account of what differs.
    PassedAlike,
    PassedAtLimit,
    PassedNegative(Option<Value>),
    /// A branch that decides whether the crash is reached.
    Branched,
    /// A branch that decides what is stored or freed.
    BranchedBeforeDamage,
    /// A branch that the crash does not depend on.
    BranchedAside,
    Entered,
    Skipped,
    Resized,
    /// With the same size in both runs.
    Allocated,
    FreedAlone,
    Freed,
    Stored,
    StoredZero,
    /// Many bytes at once.
    Copied,
    StoredAlone,
    StoredElsewhere,
    /// Next to memory that only the clean run writes.
    StoredBeside,
    /// The same in both runs.
    StoredAlike,
    Crashed,
}

impl ClueKind {
    /// The role, and the weight: how often such a line is the one to fix, as a rough order.
    fn standing(self) -> (StepRole, i32) {
        match self {
            Self::Overflowed(_) => (StepRole::Computes, 100),
            Self::FreedAlone => (StepRole::Frees, 90),
            Self::PassedAtLimit | Self::PassedNegative(_) => (StepRole::Passes, 85),
            Self::Freed => (StepRole::Frees, 75),
            Self::BranchedBeforeDamage => (StepRole::Branches, 72),
            Self::TurnedNegative => (StepRole::Computes, 70),
            Self::Entered => (StepRole::Enters, 68),
            Self::StoredBeside => (StepRole::Stores, 67),
            Self::Skipped => (StepRole::Skips, 66),
            Self::StoredZero => (StepRole::Stores, 65),
            Self::Resized => (StepRole::Sizes, 60),
            Self::Stored | Self::StoredAlone | Self::StoredElsewhere => (StepRole::Stores, 55),
            Self::Passed(_) => (StepRole::Passes, 55),
            Self::PassedAlike => (StepRole::Passes, 53),
            Self::Branched => (StepRole::Branches, 52),
            Self::Read => (StepRole::Reads, 48),
            Self::LookedUp => (StepRole::Computes, 47),
            Self::Allocated => (StepRole::Sizes, 46),
            Self::Computed => (StepRole::Computes, 45),
            Self::Copied => (StepRole::Stores, 46),
            Self::StoredAlike => (StepRole::Stores, 40),
            Self::Crashed => (StepRole::Crashes, 38),
            Self::BranchedAside => (StepRole::Branches, 25),
        }
    }

    pub fn role(self) -> StepRole {
        self.standing().0
    }
}

impl Clue {
    pub fn score(&self) -> i32 {
        self.kind.standing().1 - self.discount
    }

    pub fn sentence(&self) -> String {
        let [clean, crashing] = self.values;
        let value = crashing.map_or("the value".into(), |it| it.to_string());
        let signed = crashing.map_or(0, Value::signed);
        let instead = clean.map_or(String::new(), |it| format!(" in place of {it}"));
        let against =
            |limit: Option<Value>| limit.map_or(String::new(), |it| format!(" against {it}"));
        match self.kind {
            ClueKind::Read => format!("It takes {value}{instead} from the input."),
            ClueKind::Computed => format!("It works out {value}{instead}, which the crash depends on."),
            ClueKind::LookedUp => format!("It takes {value}{instead} from another entry of a table."),
            ClueKind::Overflowed(exact) => format!(
                "The result, {exact}, does not fit and becomes {value}. In the clean run it fits."
            ),
            ClueKind::TurnedNegative => {
                format!("The value turns negative, to {signed}. In the clean run it does not.")
            }
            ClueKind::Passed(limit) => format!("This check{} lets {value} through.", against(limit)),
            ClueKind::PassedAlike => {
                "It checks a value that the crash uses, but takes no account of what differs between the runs.".into()
            }
            ClueKind::PassedAtLimit => format!(
                "This check lets {value} through, which is exactly its limit. It may be off by one."
            ),
            ClueKind::PassedNegative(limit) => format!(
                "This signed check{} lets a negative value through, {signed}.",
                against(limit)
            ),
            ClueKind::Branched => "The two runs take different branches here, and the crashing run's leads to the crash.".into(),
            ClueKind::BranchedBeforeDamage => {
                "The two runs take different branches here, and so store different data that the crash depends on.".into()
            }
            ClueKind::BranchedAside => {
                "The two runs take different branches here, with no effect on the crash that was seen.".into()
            }
            ClueKind::Entered => {
                "Only the crashing run takes this path, and the crash depends on what it does or leaves undone.".into()
            }
            ClueKind::Skipped => {
                "Only the clean run gets here, and writes memory that the crashing run later reads without it.".into()
            }
            ClueKind::Resized => format!("It asks for a block of {value} bytes{instead}."),
            ClueKind::Allocated => format!("It allocates {value} bytes, and the crash involves that block."),
            ClueKind::FreedAlone => {
                "Only the crashing run frees a block here, and the crash depends on that.".into()
            }
            ClueKind::Freed => "It frees a block, and the crash depends on that.".into(),
            ClueKind::Stored | ClueKind::StoredZero => {
                format!("It stores {value}{instead}, and the crash depends on what is read back.")
            }
            ClueKind::StoredAlone => {
                "Only the crashing run makes this write, and the crash depends on what is read back.".into()
            }
            ClueKind::StoredElsewhere => {
                "It writes to another address than in the clean run, and the crash depends on that.".into()
            }
            ClueKind::StoredBeside => {
                "It writes next to memory that only the clean run sets, and the crashing run later reads that.".into()
            }
            ClueKind::Copied => "It copies bytes that differ between the runs, and the crash depends on them.".into(),
            ClueKind::StoredAlike => format!("It stores {value} in both runs, and the crash uses that."),
            ClueKind::Crashed => "The program crashes here.".into(),
        }
    }
}
