//! Ties a child's life to unflip's, even if that ends by SIGKILL.

use nix::errno::Errno;
use nix::sys::{prctl, signal::Signal};
use nix::unistd::{Pid, getpid, getppid};

#[derive(Clone, Copy)]
pub struct Lifeline {
    parent: Pid,
}

impl Lifeline {
    /// Call in the parent.
    pub fn new() -> Self {
        Self { parent: getpid() }
    }

    /// Call in the child, which then gets `signal` when the thread that started it ends. This makes
    /// only system calls, and fails if the parent has gone already, as no signal would come then.
    pub fn attach(self, signal: Signal) -> Result<(), Errno> {
        prctl::set_pdeathsig(signal)?;
        if getppid() == self.parent {
            Ok(())
        } else {
            Err(Errno::ESRCH)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_cannot_be_attached_to_a_parent_that_has_gone() {
        let attach = |parent| Lifeline { parent }.attach(Signal::SIGWINCH);
        assert_eq!(attach(getppid()), Ok(()));
        assert_eq!(attach(getpid()), Err(Errno::ESRCH));
    }
}
