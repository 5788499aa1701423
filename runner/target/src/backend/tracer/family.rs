//! The threads and processes of one run, none of which may outlive it.

use std::collections::HashSet;
use std::io;
use std::time::{Duration, Instant};

use super::thread::{self, Status, Thread};

#[derive(Default)]
pub(super) struct Family {
    members: HashSet<Thread>,
    /// Reports from outside the family, such as from a child whose parent has yet to announce it.
    held: Vec<(Thread, Status)>,
}

impl Family {
    pub fn adopt(&mut self, thread: Thread) {
        self.members.insert(thread);
    }

    pub fn disown(&mut self, thread: Thread) {
        self.members.remove(&thread);
    }

    pub fn is_only(&self, thread: Thread) -> bool {
        self.members.iter().eq([&thread])
    }

    pub fn members(&self) -> Vec<Thread> {
        self.members.iter().copied().collect()
    }

    /// Like [`Self::next`], unless there is no report within `patience`.
    pub fn next_within(&mut self, patience: Duration) -> Option<(Thread, Status)> {
        let start = Instant::now();
        while !self
            .held
            .iter()
            .any(|(thread, _)| self.members.contains(thread))
        {
            match thread::wait(None, false).ok()? {
                Some(report) => self.held.push(report),
                None if start.elapsed() > patience => return None,
                None => std::thread::sleep((start.elapsed() / 4).min(Duration::from_millis(2))),
            }
        }
        self.next().ok()
    }

    /// Waits for the next report from a member.
    pub fn next(&mut self) -> io::Result<(Thread, Status)> {
        let (thread, status) = loop {
            if let Some(at) = self
                .held
                .iter()
                .position(|(thread, _)| self.members.contains(thread))
            {
                break self.held.remove(at);
            }
            self.held.extend(thread::wait(None, true)?);
        };
        match (status, || thread.other_party()) {
            (Status::Ended(_), _) => _ = self.members.remove(&thread),
            (Status::Spawned, child) => self.members.extend(child()),
            // A thread that replaces its program takes over the id of its process.
            (Status::Executed, former) => {
                former()
                    .iter()
                    .for_each(|former| _ = self.members.remove(former));
                self.members.insert(thread);
            }
            _ => {}
        }
        Ok((thread, status))
    }

    /// Waits for the next report from one thread, which need not be a member.
    pub fn next_from(&mut self, wanted: Thread) -> io::Result<Status> {
        let status = loop {
            if let Some(at) = self.held.iter().position(|&(thread, _)| thread == wanted) {
                break self.held.remove(at).1;
            }
            self.held.extend(thread::wait(None, true)?);
        };
        if let Status::Ended(_) = status {
            self.members.remove(&wanted);
        }
        Ok(status)
    }

    /// Kills every member, and any child that a killed parent never got to announce.
    pub fn kill_all(&mut self) {
        for (thread, status) in std::mem::take(&mut self.held) {
            self.put_down(thread, status);
        }
        self.members.iter().for_each(|member| member.kill());
        while let Ok(Some((thread, status))) = thread::wait(None, !self.members.is_empty()) {
            self.put_down(thread, status);
        }
        self.members.clear();
    }

    /// Kills processes that were held stopped outside the family.
    pub fn dismiss(&mut self, processes: impl IntoIterator<Item = Thread>) {
        // A process that no longer answers is gone, and its id may be another's.
        let is_alive = |process: &Thread| process.registers().is_ok();
        self.members.extend(processes.into_iter().filter(is_alive));
        self.kill_all();
    }

    fn put_down(&mut self, thread: Thread, status: Status) {
        if let Status::Ended(_) = status {
            self.members.remove(&thread);
            return;
        }
        if let (Status::Executed, Ok(former)) = (status, thread.other_party()) {
            self.members.remove(&former);
        }
        self.members.insert(thread);
        self.members.extend(thread.traced_children());
        thread.kill();
        // Even a killed thread stops on its way out, if it was asked to.
        thread.resume(0);
    }
}
