//! Follows a function's code back to its source: the line of each instruction, and the calls that were inlined.

use std::collections::hash_map::Entry;

use minillc_ir::llvm::{DebugNode, Module, Node, Symbol};
use minillc_ir::mir::{Function, Inst, InstFlags};
use minillc_ir::{HashMap, Loc, Result, fail};

use super::Sink;
use crate::manager::Plan;

/// How deeply scopes, and inlined calls, may nest.
const MAX_DEPTH: usize = 4096;

/// The source files of a module. The first has the number 1.
#[derive(Default)]
pub struct SourceFiles {
    pub paths: Vec<Vec<u8>>,
    numbers: HashMap<Node, u32>,
}

impl SourceFiles {
    /// There are none unless some function has debug information.
    pub fn new(module: &Module<'_>) -> Result<Self> {
        let (mut files, mut by_path) = (Self::default(), HashMap::default());
        if module.functions().all(|(function, _)| module.symbols[function].description.is_none()) {
            return Ok(files);
        }
        for node in module.debug_files() {
            let DebugNode { name, directory, .. } = module.debug_node(node, Loc(0))?;
            let parts: &[&[u8]] =
                if name.starts_with(b"/") || directory.is_empty() { &[&name] } else { &[&directory, &name] };
            let number = by_path.entry(super::dwarf::string(&parts.join(&b'/'))).or_insert_with_key(|path| {
                files.paths.push(path.clone());
                files.paths.len() as u32
            });
            files.numbers.insert(node, *number);
        }
        Ok(files)
    }

    pub fn number(&self, file: Option<Node>) -> u32 {
        file.and_then(|file| self.numbers.get(&file).copied()).unwrap_or(1)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Line {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

/// A stretch of code that comes from one function. Its ends are marks of the sink.
pub struct Span {
    pub start: u32,
    pub end: u32,
    pub subprogram: Node,
    /// The span that it was inlined into, and the place of the call.
    pub call: Option<(usize, Line)>,
}

/// The spans of a function. The first is the whole of it.
pub struct Origin {
    pub function: Symbol,
    pub spans: Vec<Span>,
}

#[derive(Clone, Copy)]
struct Position {
    line: Line,
    subprogram: Node,
    inlined_at: Option<Node>,
}

#[derive(Default)]
pub struct Tracker {
    /// The file and the function of each scope, and the position of each inlined call.
    scopes: HashMap<Node, (u32, Node)>,
    calls: HashMap<Node, Position>,
    spans: Vec<Span>,
    /// The calls that the current instruction is in, outermost first, each with its span.
    open: Vec<(Node, usize)>,
    last: (Loc, Option<Node>, Line),
}

impl Tracker {
    /// Returns whether the function has debug information.
    pub(super) fn start(&mut self, plan: &Plan<'_>, function: &Function, sink: &mut impl Sink) -> Result<bool> {
        let data = &plan.module.symbols[function.symbol];
        let Some(subprogram) = data.description.filter(|_| !plan.source_files.paths.is_empty()) else {
            return Ok(false);
        };
        let node = plan.module.debug_node(subprogram, data.loc)?;
        if node.unit.map(|unit| plan.module.debug_node(unit, data.loc)).transpose()?.is_none_or(|unit| unit.is_silent) {
            return Ok(false);
        }
        let line = Line { file: plan.source_files.number(node.file), line: node.scope_line.max(node.line), column: 0 };
        (self.spans, self.last) =
            (vec![Span { start: sink.mark(), end: 0, subprogram, call: None }], (data.loc, None, line));
        sink.line(line);
        Ok(true)
    }

    /// An instruction with no location of its own stays on the line before it.
    pub(super) fn step(
        &mut self,
        plan: &Plan<'_>,
        function: &Function,
        inst: Inst,
        sink: &mut impl Sink,
    ) -> Result<()> {
        let loc = function[inst].loc;
        if function[inst].flags.contains(InstFlags::FRAME_SETUP) || std::mem::replace(&mut self.last.0, loc) == loc {
            return Ok(());
        }
        let Some(node) = function.location(inst).filter(|&node| self.last.1.replace(node) != Some(node)) else {
            return Ok(());
        };
        let own = self.position(plan, node, loc)?;
        if own.inlined_at != self.open.last().map(|call| call.0) {
            self.enter(plan, own, loc, sink.mark())?;
        }
        if std::mem::replace(&mut self.last.2, own.line) != own.line {
            sink.line(own.line);
        }
        Ok(())
    }

    pub(super) fn finish(&mut self, function: &Function, sink: &mut impl Sink) -> Origin {
        let end = sink.mark();
        self.open.drain(..).map(|call| call.1).chain([0]).for_each(|span| self.spans[span].end = end);
        Origin { function: function.symbol, spans: std::mem::take(&mut self.spans) }
    }

    /// Ends the spans that a position is not in, and starts those that it is.
    fn enter(&mut self, plan: &Plan<'_>, mut own: Position, loc: Loc, mark: u32) -> Result<()> {
        let mut chain = Vec::new();
        while let Some(call) = own.inlined_at {
            if chain.len() == MAX_DEPTH {
                fail!(loc, "this is inlined deeper than the limit of {MAX_DEPTH}");
            }
            let caller = self.calls.get(&call).copied().map_or_else(|| self.position(plan, call, loc), Ok)?;
            self.calls.insert(call, caller);
            chain.push((call, own.subprogram, caller.line));
            own = caller;
        }
        let shared = self.open.iter().zip(chain.iter().rev()).take_while(|(open, new)| open.0 == new.0).count();
        self.open.drain(shared..).for_each(|(_, span)| self.spans[span].end = mark);
        for &(call, subprogram, line) in chain.iter().rev().skip(shared) {
            let outer = self.open.last().map_or(0, |outer| outer.1);
            self.open.push((call, self.spans.len()));
            self.spans.push(Span { start: mark, end: mark, subprogram, call: Some((outer, line)) });
        }
        Ok(())
    }

    fn position(&mut self, plan: &Plan<'_>, location: Node, loc: Loc) -> Result<Position> {
        let DebugNode { line, column, scope, inlined_at, .. } = plan.module.debug_node(location, loc)?;
        let Some(scope) = scope else { fail!(loc, "this debug location has no scope") };
        let (file, subprogram) = match self.scopes.entry(scope) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(entry) => *entry.insert(file_and_function(plan, scope, loc)?),
        };
        Ok(Position { line: Line { file, line, column }, subprogram, inlined_at })
    }
}

fn file_and_function(plan: &Plan<'_>, mut scope: Node, loc: Loc) -> Result<(u32, Node)> {
    let mut file = None;
    for _ in 0..MAX_DEPTH {
        let node = plan.module.debug_node(scope, loc)?;
        file = file.or(node.file);
        match node.scope {
            _ if node.kind == b"DISubprogram" => return Ok((plan.source_files.number(file), scope)),
            Some(outer) => scope = outer,
            None => break,
        }
    }
    fail!(loc, "this debug location is not within {MAX_DEPTH} scopes of a function")
}
