//! The functions that a profile has met, each under a small number.

use std::collections::HashMap;
use std::ops::Index;

use indexmap::IndexSet;

use crate::event::{Function, FunctionKind};
use crate::text::{clip, printable};

const LONGEST_NAME: usize = 160;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);

#[derive(Default)]
pub struct Functions {
    all: IndexSet<Function>,
    /// What each placeholder turned out to be; `None` for a frame that is not worth showing.
    resolved: HashMap<FunctionId, Option<FunctionId>>,
}

impl Index<FunctionId> for Functions {
    type Output = Function;

    fn index(&self, id: FunctionId) -> &Function {
        &self.all[id.0 as usize]
    }
}

impl Functions {
    pub fn add(&mut self, name: &str, kind: FunctionKind) -> FunctionId {
        let name = clip(&printable(name), LONGEST_NAME);
        FunctionId(self.all.insert_full(Function { name, kind }).0 as u32)
    }

    pub fn add_unnamed(&mut self, place: &str) -> FunctionId {
        self.add(&format!("(unnamed code in {place})"), FunctionKind::Unnamed)
    }

    /// Stands for code whose name comes later: the JVM writes its names as it exits.
    pub fn add_placeholder(&mut self) -> FunctionId {
        self.add(&format!("(code {})", self.all.len()), FunctionKind::Script)
    }

    pub fn resolve(&mut self, placeholder: FunctionId, function: Option<FunctionId>) {
        self.resolved.insert(placeholder, function);
    }

    pub fn resolved(&self, id: FunctionId) -> Option<FunctionId> {
        self.resolved.get(&id).copied().unwrap_or(Some(id))
    }

    /// The innermost function that is written in a runtime's language.
    pub fn script(&self, stack: &[FunctionId]) -> Option<FunctionId> {
        stack.iter().copied().find(|&id| self[id].kind.is_script())
    }

    /// The function that made a system call: the innermost that is not a wrapper of it.
    pub fn caller(&self, call: &str, stack: &[FunctionId]) -> Option<FunctionId> {
        let is_caller = |id: &FunctionId| {
            let Function { name, kind } = &self[*id];
            let is_wrapper = [call, "syscall"].contains(&name.trim_start_matches('_'));
            *kind == FunctionKind::Native && !is_wrapper
        };
        let is_own_file = |id: &FunctionId| {
            let Function { name, kind } = &self[*id];
            *kind == FunctionKind::Unnamed && !name.contains(" libc.")
        };
        let mut frames = stack.iter().copied();
        self.script(stack)
            .or_else(|| frames.clone().find(is_caller))
            .or_else(|| frames.find(is_own_file))
            .or(stack.first().copied())
    }
}
