//! Which of a wave's memory operations may still be in flight.
//!
//! Each operation takes a ticket in a queue. `s_waitcnt` with a count of N retires all but the last N tickets of a queue
//! that completes in order. An operation that completes out of order retires only at a count of zero, and since it may
//! also finish first, it does not help to retire any other.

use super::syntax::{File, Registers, SCALARS};
use super::{Check, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    Vm,
    Lgkm,
    Vs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    InOrder(Counter),
    AnyOrder(Counter),
}

const QUEUES: usize = 6;

impl Queue {
    fn index(self) -> usize {
        match self {
            Self::InOrder(counter) => 2 * counter as usize,
            Self::AnyOrder(counter) => 2 * counter as usize + 1,
        }
    }
}

/// An operation's number in each queue, or zero where it has none.
#[derive(Clone, Copy, Default)]
pub struct Ticket([u32; QUEUES]);

pub struct Counters {
    issued: Ticket,
    retired: Ticket,
    /// The last load into each register, the scalar ones first.
    loads: Vec<Ticket>,
}

fn slots(registers: Registers) -> std::ops::Range<usize> {
    let first = registers.first + if registers.file == File::Vector { SCALARS } else { 0 };
    first..first + registers.count
}

impl Counters {
    pub fn new(vectors: usize) -> Self {
        Self {
            issued: Ticket::default(),
            retired: Ticket::default(),
            loads: vec![Ticket::default(); SCALARS + vectors],
        }
    }

    pub fn issue(&mut self, queues: &[Queue]) -> Ticket {
        let mut ticket = Ticket::default();
        for index in queues.iter().map(|queue| queue.index()) {
            self.issued.0[index] += 1;
            ticket.0[index] = self.issued.0[index];
        }
        ticket
    }

    /// Issues a load. It may overwrite an earlier one only if it is sure to arrive later.
    pub fn load(&mut self, queues: &[Queue], destination: Registers) -> Result<Ticket> {
        let follows = if let [queue @ Queue::InOrder(_)] = queues { Some(queue.index()) } else { None };
        self.check_except(destination, follows)?;
        let ticket = self.issue(queues);
        self.loads[slots(destination)].fill(ticket);
        Ok(ticket)
    }

    pub fn wait(&mut self, counter: Counter, limit: u32) {
        let (ordered, unordered) = (Queue::InOrder(counter).index(), Queue::AnyOrder(counter).index());
        self.retired.0[ordered] = self.retired.0[ordered].max(self.issued.0[ordered].saturating_sub(limit));
        if limit == 0 {
            self.retired.0[unordered] = self.issued.0[unordered];
        }
    }

    pub fn in_flight(&self, ticket: Ticket, queue: Queue) -> bool {
        ticket.0[queue.index()] > self.retired.0[queue.index()]
    }

    pub fn check(&self, registers: Registers) -> Result<()> {
        self.check_except(registers, None)
    }

    fn check_except(&self, registers: Registers, except: Option<usize>) -> Result<()> {
        for ticket in &self.loads[slots(registers)] {
            if let Some(queue) = (0..QUEUES).find(|&at| ticket.0[at] > self.retired.0[at] && Some(at) != except) {
                let counter = ["vmcnt", "lgkmcnt", "vscnt"][queue / 2];
                let limit = if queue % 2 == 0 { self.issued.0[queue] - ticket.0[queue] } else { 0 };
                return Err(
                    Check::Wait.fault(format!("a load into {registers} is in flight: needs {counter}({limit})"))
                );
            }
        }
        Ok(())
    }
}
