//! Following a running tree through `/proc` alone.

use std::collections::HashSet;
use std::io;
use std::time::Duration;

use super::{Edges, Pace, Source, Wanted, running_threads};
use crate::event::{Pid, SampleSource};
use crate::measure::profile::Target;
use crate::measure::profile::status::Status;
use crate::measure::profile::thread::State;
use crate::measure::profile::tree::Tree;
use crate::sys;

pub struct Polling {
    root: Pid,
    tree: Tree,
}

impl Source for Polling {
    fn open(target: Target, _: Wanted) -> io::Result<Self> {
        let (Target::Attached(root) | Target::ChildOf(root)) = target;
        let mut tree = Tree::new(target, SampleSource::Proc, Duration::ZERO);
        tree.sums.has_unsampled = true;
        let mut polling = Self { root, tree };
        polling.look();
        Ok(polling)
    }

    fn follow(mut self, mut edges: Edges) -> Tree {
        let mut pace = Pace::default();
        loop {
            edges.apply(&mut self.tree);
            if edges.is_over {
                return self.tree;
            }
            std::thread::sleep(pace.look(self.tree.window(sys::now()), || self.look()));
        }
    }
}

impl Polling {
    fn look(&mut self) {
        let (now, tree) = (sys::now(), &mut self.tree);
        let threads = running_threads(self.root);
        let mut gone: HashSet<Pid> = tree.threads.keys().copied().collect();
        for tid in threads {
            if !gone.remove(&tid) {
                tree.adopt(tid, now);
            }
            // A new name is the only sign of an exec.
            let renamed = (tree.processes.get(&tid)).and_then(|process| {
                Some(Status::of(tid))
                    .filter(|now| now.is_alive() && !process.name.starts_with(now.name()))
            });
            if let Some(status) = renamed {
                tree.exec(tid, status.name(), State::Ready, now);
            }
            tree.read_clock(tid);
        }
        // An orphan has left the tree, but is followed to its end.
        for tid in gone {
            if tree.read_clock(tid).is_none() {
                tree.exit(tid, now);
            }
        }
        for sighting in tree.look_at_threads(false) {
            tree.note_sighting(sighting);
        }
        tree.look_at_processes();
    }
}
