//! Walking a thread's stack, by whatever each frame's code offers.

use std::fs::File;
use std::os::unix::fs::FileExt;

use framehop::x86_64::UnwindRegsX86_64 as Registers;
use framehop::{FrameAddress, Unwinder};

use super::binary::Binary;
use super::files::Code;
use super::{FunctionId, Space, Symbolizer};
use crate::event::Pid;

const PAGE: u64 = 4096;
/// The kernel cuts its chain of frame pointers here, by default.
const LONGEST_CHAIN: usize = 127;

/// The registers that unwinding starts from.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Position {
    pub ip: u64,
    pub sp: u64,
    /// Zero if it is not known, as for a thread that sleeps.
    pub bp: u64,
}

/// A thread at one moment. Whatever of its stack is not here is read from its memory, which is
/// all there is for a thread that stands still.
#[derive(Default)]
pub struct Snapshot {
    pub at: Position,
    /// The bytes from the stack pointer on.
    pub stack: Vec<u8>,
    /// The addresses that frame pointers led to, also on other stacks, such as an Erlang process's.
    pub chain: Vec<u64>,
}

impl From<Position> for Snapshot {
    fn from(at: Position) -> Self {
        Self {
            at,
            ..Self::default()
        }
    }
}

/// How to get from a frame to its caller.
enum Rule<'a> {
    Tables(&'a Binary, u64),
    FramePointer,
    /// The return address is this far above the stack pointer, with the saved frame pointer below it.
    GoFrame(u64),
    PythonTrampoline,
    SignalReturn,
}

struct Walk<'a> {
    snapshot: &'a Snapshot,
    memory: &'a dyn Fn() -> Option<&'a File>,
    /// The page that was last read from the process, and its address.
    page: (Vec<u8>, Option<u64>),
}

impl Space {
    /// The innermost frame first, after at most `steps` steps. Direct recursion is one frame.
    pub fn stack(
        &self,
        tid: Pid,
        snapshot: &Snapshot,
        steps: usize,
        symbolizer: &mut Symbolizer,
    ) -> Vec<FunctionId> {
        let open = || File::open(format!("/proc/{tid}/mem")).ok();
        let mut walk = Walk {
            snapshot,
            memory: &|| self.memory.get_or_init(open).as_ref(),
            page: Default::default(),
        };
        let Position { ip, sp, bp } = snapshot.at;
        let mut registers = Registers::new(ip, sp, bp);
        let (mut stack, mut next) = (Vec::new(), Some(FrameAddress::InstructionPointer(ip)));
        for _ in 0..steps {
            let Some(address) = next else { break };
            let Some((function, rule)) = self.frame(address, registers.bp(), symbolizer) else {
                break;
            };
            stack.extend(function);
            if let (Rule::FramePointer, Some(callers)) =
                (&rule, walk.chain_from(address, &registers))
            {
                let callers = callers.iter().map(|caller| caller.wrapping_sub(1));
                stack.extend(callers.filter_map(|caller| self.function_at(caller, symbolizer)));
                break;
            }
            next = walk.step(rule, address, &mut registers, symbolizer);
        }
        stack.dedup();
        stack
    }

    pub fn function_at(&self, ip: u64, symbolizer: &mut Symbolizer) -> Option<FunctionId> {
        (self.frame(FrameAddress::InstructionPointer(ip), 0, symbolizer))?.0
    }

    fn frame(
        &self,
        address: FrameAddress,
        bp: u64,
        symbolizer: &mut Symbolizer,
    ) -> Option<(Option<FunctionId>, Rule<'_>)> {
        let (lookup, functions) = (address.address_for_lookup(), &mut symbolizer.functions);
        let (mapping, file) = self.code_at(lookup)?;
        let in_file =
            (file.as_ref()).and_then(|it| it.code_at(self.pid, mapping, lookup, functions));
        let Some((binary, code)) = in_file else {
            let code = self.perf_map.borrow_mut().code_at(lookup, functions);
            let rule = match code.is_python {
                true => Rule::PythonTrampoline,
                false => Rule::FramePointer,
            };
            return Some((code.function, rule));
        };
        Some(match rule(binary, code, address.is_return_address(), bp) {
            Rule::SignalReturn => (None, Rule::SignalReturn),
            rule => (Some(code.function), rule),
        })
    }
}

fn rule(binary: &Binary, code: Code, is_caller: bool, bp: u64) -> Rule<'_> {
    let go_frame = (binary.go.as_ref()).and_then(|go| go.frame_size_at(code.address));
    match go_frame {
        _ if code.is_signal_return && is_caller => Rule::SignalReturn,
        // Only frame pointers lead across Go's changes of stack, but a leaf sets up none.
        Some(_) if is_caller && bp != 0 => Rule::FramePointer,
        Some(size) => Rule::GoFrame(size),
        None => Rule::Tables(binary, code.address),
    }
}

impl Walk<'_> {
    fn step(
        &mut self,
        rule: Rule<'_>,
        address: FrameAddress,
        registers: &mut Registers,
        symbolizer: &mut Symbolizer,
    ) -> Option<FrameAddress> {
        let (sp, bp) = (registers.sp(), registers.bp());
        // Where the return address is, and whether the caller's frame pointer is saved below it.
        let (slot, has_saved_bp) = match rule {
            Rule::FramePointer => (bp.checked_add(8)?, true),
            Rule::GoFrame(size) => (sp.checked_add(size)?, size > 0),
            // The trampoline pushes the frame pointer in some releases, and only aligns the stack in others.
            Rule::PythonTrampoline => (sp.checked_add(8)?, bp == sp),
            Rule::SignalReturn => return self.leave_signal_frame(registers),
            Rule::Tables(binary, own_address) => {
                let address = match address.is_return_address() {
                    true => FrameAddress::from_return_address(own_address.checked_add(1)?)?,
                    false => FrameAddress::InstructionPointer(own_address),
                };
                let rules = &mut symbolizer.unwind_rules;
                let mut read = |address| self.read(address).ok_or(());
                let caller = (binary.unwinder).unwind_frame(address, registers, rules, &mut read);
                return FrameAddress::from_return_address(caller.ok()??);
            }
        };
        let caller = self.read(slot)?;
        let bp = if has_saved_bp {
            self.read(slot - 8)?
        } else {
            bp
        };
        *registers = Registers::new(caller, slot.checked_add(8)?, bp);
        FrameAddress::from_return_address(caller)
    }

    /// The kernel has put the interrupted registers on the stack, in a `ucontext_t`.
    fn leave_signal_frame(&mut self, registers: &mut Registers) -> Option<FrameAddress> {
        const SAVED_IP_SP_AND_BP: [u64; 3] = [168, 160, 120];
        let [ip, sp, bp] = SAVED_IP_SP_AND_BP.map(|at| self.read(registers.sp().checked_add(at)?));
        *registers = Registers::new(ip?, sp?, bp?);
        Some(FrameAddress::InstructionPointer(ip?))
    }

    /// The callers of a frame that lies outside the copied stack, if the kernel's chain has them all.
    fn chain_from(&self, address: FrameAddress, registers: &Registers) -> Option<&[u64]> {
        let chain = &self.snapshot.chain;
        let is_copied = self.copied(registers.bp().wrapping_add(8)).is_some();
        (!is_copied && chain.len() < LONGEST_CHAIN).then_some(())?;
        let index = chain.iter().rposition(|it| *it == address.address())?;
        Some(&chain[index + 1..])
    }

    fn copied(&self, address: u64) -> Option<u64> {
        let Snapshot { at, stack, .. } = self.snapshot;
        word(stack, address.checked_sub(at.sp)?)
    }

    fn read(&mut self, address: u64) -> Option<u64> {
        if let Some(word) = self.copied(address) {
            return Some(word);
        }
        let (start, (bytes, page_start)) = (address / PAGE * PAGE, &mut self.page);
        if page_start.take() != Some(start) {
            bytes.resize(PAGE as usize, 0);
            (self.memory)()?.read_exact_at(bytes, start).ok()?;
        }
        *page_start = Some(start);
        word(bytes, address - start)
    }
}

fn word(bytes: &[u8], offset: u64) -> Option<u64> {
    Some(u64::from_ne_bytes(
        *bytes.get(offset as usize..)?.first_chunk()?,
    ))
}
