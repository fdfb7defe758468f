//! Patterns, and their translation into straight lists of tests.
//!
//! Fragments and commutation are expanded here, so one rule may give many lists. Every Rust variable is named after
//! its path from the root. Two rules that test the same thing thus say so in the same words, and can share the test.

use std::collections::HashMap;

use minillc_ir::isa::{OperandKind, Traits};
use minillc_ir::mir::generic;

use super::source::{is_name, mentions, split_outside_brackets, with_registers};

pub type Parsed<T> = Result<T, String>;

#[derive(Clone, Debug, PartialEq)]
pub enum Pattern {
    Anything,
    Variable(String),
    /// A constant with this value.
    Number(i64),
    /// `#name`: any constant.
    Constant(String),
    /// An instruction or a fragment.
    Apply(String, Vec<Pattern>),
    /// `pattern.type`
    Typed(Box<Pattern>, String),
    /// `OPCODE:4(...)`: a load or a store of so many bytes.
    Sized(Box<Pattern>, String),
    /// `pattern!`: the value has no other use.
    OneUse(Box<Pattern>),
    /// `name@pattern`
    Named(String, Box<Pattern>),
}

impl Pattern {
    pub fn parse(text: &str) -> Parsed<Self> {
        let (head, arguments) = match text.split_once('(') {
            Some((head, rest)) => {
                (head, Some(rest.strip_suffix(')').ok_or(format!("`{text}` does not end with `)`"))?))
            }
            None => (text, None),
        };
        if let Some((name, _)) = head.split_once('@') {
            return Ok(Self::Named(name.to_owned(), Box::new(Self::parse(&text[name.len() + 1..])?)));
        }
        let (head, one_use) = head.strip_suffix('!').map_or((head, false), |head| (head, true));
        let (head, bytes) = head.split_once(':').map_or((head, None), |(head, bytes)| (head, Some(bytes)));
        let (head, ty) = head.split_once('.').map_or((head, None), |(head, ty)| (head, Some(ty)));
        let mut pattern = match (head, arguments) {
            (name, Some(arguments)) if is_name(name) => Self::Apply(
                name.to_owned(),
                split_outside_brackets(arguments, ',').into_iter().map(Self::parse).collect::<Parsed<_>>()?,
            ),
            ("_", None) => Self::Anything,
            (name, None) if is_name(name) => Self::Variable(name.to_owned()),
            (name, None) if name.starts_with('#') && is_name(&name[1..]) => Self::Constant(name[1..].to_owned()),
            (number, None) if let Ok(number) = number.parse() => Self::Number(number),
            _ => return Err(format!("`{text}` is not a pattern")),
        };
        if one_use {
            pattern = Self::OneUse(Box::new(pattern));
        }
        let pattern = ty.into_iter().fold(pattern, |pattern, ty| Self::Typed(Box::new(pattern), ty.to_owned()));
        Ok(bytes.into_iter().fold(pattern, |pattern, bytes| Self::Sized(Box::new(pattern), bytes.to_owned())))
    }

    fn is_constant(&self) -> bool {
        matches!(self, Self::Number(_) | Self::Constant(_))
    }
}

/// `[ignore_copies | respect_copies] pattern [if guard] [where name = value; ...]`
#[derive(Clone)]
pub struct Clause {
    ignore_copies: Option<bool>,
    pattern: Pattern,
    guard: Option<String>,
    definitions: Vec<(String, String)>,
}

impl Clause {
    pub fn parse(text: &str) -> Parsed<Self> {
        let (text, definitions) = text.split_once(" where ").unwrap_or((text, ""));
        let (text, guard) =
            text.split_once(" if ").map_or((text, None), |(text, guard)| (text, Some(guard.trim().to_owned())));
        let (ignore_copies, text) = match text.trim().split_once(' ') {
            Some(("ignore_copies", rest)) => (Some(true), rest),
            Some(("respect_copies", rest)) => (Some(false), rest),
            _ => (None, text),
        };
        let definitions = split_outside_brackets(definitions, ';').into_iter().map(|definition| {
            let (name, value) = definition.split_once('=').ok_or(format!("`{definition}` is not `name = value`"))?;
            Ok((name.trim().to_owned(), value.trim().to_owned()))
        });
        Ok(Self {
            ignore_copies,
            pattern: Pattern::parse(text.trim())?,
            guard,
            definitions: definitions.collect::<Parsed<_>>()?,
        })
    }
}

/// One alternative of a named fragment.
pub struct Fragment {
    pub parameters: Vec<String>,
    pub clause: Clause,
}

#[derive(Clone, PartialEq)]
pub enum Step {
    /// `let name = value;`
    Bind(String),
    /// `subject == expected`. Steps that expect different things of one subject exclude each other.
    Equals {
        subject: String,
        expected: String,
    },
    Condition(String),
}

/// The variables of a rule, or of one use of a fragment.
#[derive(Clone, Default)]
struct Scope {
    variables: Vec<(String, String)>,
    /// A fragment's parameters that are still to be met, each with its argument.
    arguments: Vec<(String, Pattern)>,
    /// The scope that those arguments belong to.
    outer: usize,
    ignore_copies: bool,
}

/// One way to match a rule, so far.
#[derive(Clone, Default)]
pub struct Path {
    pub steps: Vec<Step>,
    scopes: Vec<Scope>,
}

/// What a pattern is matched against: a Rust variable.
#[derive(Clone)]
enum Subject {
    Root,
    Register(String),
    Other(String),
}

impl Path {
    fn with(mut self, step: Step) -> Self {
        if !self.steps.contains(&step) {
            self.steps.push(step);
        }
        self
    }

    fn equals(self, subject: String, expected: impl ToString) -> Self {
        self.with(Step::Equals { subject, expected: expected.to_string() })
    }

    /// Rust that binds the variables of the rule that `code` uses, under their own names.
    pub fn bindings(&self, code: &str) -> String {
        self.bindings_in(0, code)
    }

    fn bindings_in(&self, scope: usize, code: &str) -> String {
        let used = self.scopes[scope].variables.iter().filter(|(name, _)| mentions(code, name));
        used.map(|(name, value)| format!("let {name} = {value}; ")).collect()
    }

    /// Adds a guard, whose last term may be `let Some(name) = value`.
    fn guard(&mut self, scope: usize, guard: &str) {
        let (condition, binding) = guard.split_once("let Some(").unwrap_or((guard, ""));
        if !condition.is_empty() {
            self.steps.push(Step::Condition(self.evaluate(scope, condition.trim_end_matches([' ', '&']))));
        }
        if let Some((name, value)) = binding.split_once(") = ") {
            let variable = format!("w{}", self.steps.len());
            self.steps.push(Step::Condition(format!("let Some({variable}) = {}", self.evaluate(scope, value))));
            self.scopes[scope].variables.push((name.to_owned(), variable));
        }
    }

    fn evaluate(&self, scope: usize, expression: &str) -> String {
        format!("{{ {}{} }}", self.bindings_in(scope, expression), with_registers(expression))
    }
}

#[derive(Default)]
pub struct Definitions {
    /// Each type's register class.
    pub types: HashMap<String, String>,
    pub fragments: HashMap<String, Vec<Fragment>>,
}

impl Definitions {
    /// The ways in which the root instruction, `i`, can match a clause; or with `value`, the register `v`.
    pub fn paths(&self, clause: &Clause, value: bool) -> Parsed<Vec<Path>> {
        let subject = if value { Subject::Register("v".to_owned()) } else { Subject::Root };
        self.clause(Path::default(), Scope::default(), clause, &subject)
    }

    fn clause(&self, mut path: Path, mut scope: Scope, clause: &Clause, subject: &Subject) -> Parsed<Vec<Path>> {
        let index = path.scopes.len();
        if index > 32 {
            return Err("fragments use each other without end".to_owned());
        }
        scope.ignore_copies = clause.ignore_copies.unwrap_or(scope.ignore_copies);
        path.scopes.push(scope);
        let mut paths = self.pattern(path, index, &clause.pattern, subject)?;
        if let Some(guard) = &clause.guard {
            paths.iter_mut().for_each(|path| path.guard(index, guard));
        }
        for (name, value) in &clause.definitions {
            paths = each(paths, |path| {
                let variable = format!("w{}", path.steps.len());
                let step = Step::Bind(format!("let {variable} = {};", path.evaluate(index, value)));
                self.variable(path.with(step), index, name, &Subject::Other(variable))
            })?;
        }
        match paths.iter().find_map(|path| path.scopes[index].arguments.first()) {
            Some((parameter, _)) => Err(format!("a fragment gives no value to `{parameter}`")),
            None => Ok(paths),
        }
    }

    fn pattern(&self, mut path: Path, scope: usize, pattern: &Pattern, subject: &Subject) -> Parsed<Vec<Path>> {
        let register = |path: &mut Path| match subject {
            Subject::Root => Ok("s.reg(i, 0)".to_owned()),
            Subject::Register(reg) if path.scopes[scope].ignore_copies => {
                *path = path.clone().with(Step::Bind(format!("let {reg}_t = s.through_copies({reg});")));
                Ok(format!("{reg}_t"))
            }
            Subject::Register(reg) => Ok(reg.clone()),
            Subject::Other(_) => Err("this operand is not a register".to_owned()),
        };
        match (pattern, subject) {
            (Pattern::Anything, _) => Ok(vec![path]),
            (Pattern::Variable(name), _) => self.variable(path, scope, name, subject),
            (Pattern::Named(name, inner), _) => {
                each(self.variable(path, scope, name, subject)?, |path| self.pattern(path, scope, inner, subject))
            }
            (Pattern::Number(number), Subject::Other(value)) => Ok(vec![path.equals(value.clone(), number)]),
            (Pattern::Number(_) | Pattern::Constant(_), _) => {
                let value = if let Pattern::Constant(name) = pattern {
                    Pattern::Variable(name.clone())
                } else {
                    pattern.clone()
                };
                self.pattern(path, scope, &Pattern::Apply("G_CONSTANT".to_owned(), vec![value]), subject)
            }
            (Pattern::Typed(inner, ty), _) => {
                let class = self.types.get(ty).ok_or(format!("`{ty}` is not a type"))?;
                let reg = if let Subject::Register(reg) = subject { reg.clone() } else { register(&mut path)? };
                self.pattern(
                    path.equals(format!("s.class({reg})"), format!("Some(class::{class})")),
                    scope,
                    inner,
                    subject,
                )
            }
            (Pattern::Sized(inner, bytes), _) => {
                self.pattern(path.equals("s.bytes()".to_owned(), bytes), scope, inner, subject)
            }
            (Pattern::OneUse(inner), _) => {
                let step = Step::Condition(format!("s.has_one_local_use({})", register(&mut path)?));
                Ok(self.pattern(path, scope, inner, subject)?.into_iter().map(|path| path.with(step.clone())).collect())
            }
            (Pattern::Apply(name, arguments), _) if let Some(alternatives) = self.fragments.get(name) => {
                each(alternatives, |fragment| {
                    if fragment.parameters.len() != arguments.len() {
                        return Err(format!("`{name}` takes {} arguments", fragment.parameters.len()));
                    }
                    let arguments = fragment.parameters.iter().cloned().zip(arguments.iter().cloned()).collect();
                    let inner = Scope {
                        arguments,
                        outer: scope,
                        ignore_copies: path.scopes[scope].ignore_copies,
                        ..Scope::default()
                    };
                    self.clause(path.clone(), inner, &fragment.clause, subject)
                })
            }
            (Pattern::Apply(name, arguments), Subject::Root) => self.instruction(path, scope, name, arguments, "i"),
            (Pattern::Apply(name, arguments), _) => {
                let reg = register(&mut path)?;
                let path = path.with(Step::Condition(format!("let Some({reg}_i) = s.def({reg})")));
                self.instruction(path, scope, name, arguments, &format!("{reg}_i"))
            }
        }
    }

    fn instruction(
        &self,
        mut path: Path,
        scope: usize,
        name: &str,
        arguments: &[Pattern],
        inst: &str,
    ) -> Parsed<Vec<Path>> {
        let row = generic::ROWS.iter().find(|row| row.name == name && row.is(Traits::GENERIC));
        let row = row.ok_or(format!("`{name}` is neither a generic opcode nor a fragment"))?;
        if arguments.len() != row.operands.len() - usize::from(row.defs) {
            return Err(format!("`{name}` has {} inputs", row.operands.len() - usize::from(row.defs)));
        }
        if inst != "i" && (row.defs != 1 || row.is(Traits::LOAD | Traits::EFFECTS)) {
            return Err(format!("`{name}` cannot be folded into its user"));
        }
        // The opcode is what the tree branches on first.
        let opcode = Step::Equals { subject: format!("s.opcode({inst})"), expected: name.to_owned() };
        if inst == "i" {
            path.steps.insert(0, opcode)
        } else {
            path = path.with(opcode)
        }
        let mut subjects = Vec::new();
        for (index, kind) in row.operands.iter().enumerate().skip(row.defs.into()) {
            let variable = format!("{inst}{index}");
            let (value, subject): (_, fn(String) -> Subject) = match kind {
                OperandKind::Value | OperandKind::Int | OperandKind::Float => {
                    (format!("s.reg({inst}, {index})"), Subject::Register)
                }
                OperandKind::Imm { .. } => (format!("s.operand({inst}, {index}).imm()"), Subject::Other),
                OperandKind::Predicate => (format!("s.operand({inst}, {index}).predicate()"), Subject::Other),
                _ => (format!("s.operand({inst}, {index})"), Subject::Other),
            };
            path = path.with(Step::Bind(format!("let {variable} = {value};")));
            subjects.push(subject(variable));
        }
        // Constants are always on the right, and two plain variables match either way round.
        let commutes = row.is(Traits::COMMUTATIVE) && !arguments[1].is_constant() && arguments[0] != arguments[1];
        let is_fresh = |pattern: &Pattern| matches!(pattern, Pattern::Variable(name) if scope == 0 && inst == "i" && !path.scopes[0].variables.iter().any(|it| it.0 == *name));
        let swapped =
            (commutes && !arguments.iter().all(is_fresh)).then(|| vec![subjects[1].clone(), subjects[0].clone()]);
        each(std::iter::once(subjects).chain(swapped), |subjects| {
            let mut pairs = arguments.iter().zip(&subjects);
            pairs.try_fold(vec![path.clone()], |paths, (argument, subject)| {
                each(paths, |path| self.pattern(path, scope, argument, subject))
            })
        })
    }

    /// The first mention of a name binds it, and matches a parameter's argument. Later ones must be the same value.
    fn variable(&self, mut path: Path, scope: usize, name: &str, subject: &Subject) -> Parsed<Vec<Path>> {
        let own = &mut path.scopes[scope];
        let look = |value: &str| match subject {
            Subject::Register(_) if own.ignore_copies => format!("s.through_copies({value})"),
            _ => value.to_owned(),
        };
        let value = match subject {
            Subject::Root => "s.reg(i, 0)".to_owned(),
            Subject::Register(value) | Subject::Other(value) => look(value),
        };
        if name == "s" {
            return Err("`s` is the selector, so it cannot name a value".to_owned());
        }
        if let Some((_, earlier)) = own.variables.iter().find(|(known, _)| known == name) {
            let same = Step::Condition(format!("{} == {value}", look(earlier)));
            return Ok(vec![path.with(same)]);
        }
        own.variables.push((name.to_owned(), value));
        match own.arguments.iter().position(|(parameter, _)| parameter == name) {
            Some(index) => {
                let (outer, (_, argument)) = (own.outer, own.arguments.remove(index));
                self.pattern(path, outer, &argument, subject)
            }
            None => Ok(vec![path]),
        }
    }
}

fn each<T>(items: impl IntoIterator<Item = T>, step: impl FnMut(T) -> Parsed<Vec<Path>>) -> Parsed<Vec<Path>> {
    Ok(items.into_iter().map(step).collect::<Parsed<Vec<_>>>()?.concat())
}
