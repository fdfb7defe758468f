//! Rule files, and the decision tree that they become.

use std::fmt::Write;

use super::RuleError;
use super::pattern::{Clause, Definitions, Fragment, Parsed, Pattern, Step};
use super::source::{Line, is_name, split_outside_brackets, with_registers};
use super::table::Table;

/// Tests in the order in which they are tried.
#[derive(Default)]
struct Tree(Vec<Node>);

enum Node {
    Test(Step, Tree),
    /// A rule's results, as Rust that returns.
    Apply(String),
}

impl Tree {
    /// Adds a path after all the earlier ones. It shares a test with one of them if no path between could match too.
    fn insert(&mut self, steps: &[Step], results: String) -> Result<(), ()> {
        if matches!(self.0.last(), Some(Node::Apply(_))) {
            return Err(());
        }
        let Some((step, rest)) = steps.split_first() else {
            self.0.push(Node::Apply(results));
            return Ok(());
        };
        let excludes = |node: &Node| match (node, step) {
            (Node::Test(Step::Equals { subject, expected }, _), Step::Equals { subject: own, expected: wanted }) => {
                subject == own && expected != wanted
            }
            _ => false,
        };
        match self.0.iter_mut().rfind(|node| !excludes(node)) {
            Some(Node::Test(shared, below)) if shared == step => below.insert(rest, results),
            _ => {
                let mut below = Self::default();
                below.insert(rest, results)?;
                self.0.push(Node::Test(step.clone(), below));
                Ok(())
            }
        }
    }

    fn write(&self, out: &mut String) {
        let subject_of = |node: &Node| {
            if let Node::Test(Step::Equals { subject, .. }, _) = node { Some(subject.clone()) } else { None }
        };
        for run in self.0.chunk_by(|a, b| subject_of(a).is_some() && subject_of(a) == subject_of(b)) {
            let subject = subject_of(&run[0]);
            out.extend(subject.iter().map(|subject| format!("match {subject} {{\n")));
            for node in run {
                let _ = match node {
                    Node::Apply(results) => writeln!(out, "{results}"),
                    Node::Test(Step::Bind(binding), _) => writeln!(out, "{{ {binding}"),
                    Node::Test(Step::Condition(condition), _) => writeln!(out, "if {condition} {{"),
                    Node::Test(Step::Equals { expected, .. }, _) => writeln!(out, "{expected} => {{"),
                };
                if let Node::Test(_, below) = node {
                    below.write(out);
                    out.push_str("}\n");
                }
            }
            out.extend(subject.map(|_| "_ => {} }\n"));
        }
    }
}

struct Compiler<'t> {
    table: &'t Table,
    definitions: Definitions,
    select: Tree,
    sets: Vec<(String, Tree)>,
}

pub fn compile(lines: &[Line], table: &Table) -> Result<String, RuleError> {
    let mut compiler =
        Compiler { table, definitions: Definitions::default(), select: Tree::default(), sets: Vec::new() };
    for line in lines {
        compiler.entry(line).map_err(|message| line.error(message))?;
    }
    let mut out = "pub fn select(s: &mut Selector<'_>, i: Inst) -> bool {\n".to_owned();
    compiler.select.write(&mut out);
    out += "false }\n";
    for (name, tree) in &compiler.sets {
        let _ = writeln!(out, "fn {name}(s: &mut Selector<'_>, v: VReg) -> i64 {{ s.nested(|s| {{");
        tree.write(&mut out);
        let _ = writeln!(out, "unreachable!(\"the last rule of `{name}` matches any value\") }}) }}");
    }
    Ok(out)
}

impl Compiler<'_> {
    fn entry(&mut self, line: &Line) -> Parsed<()> {
        let (keyword, rest) = line.text.split_once(' ').unwrap_or((&line.text, ""));
        let definition =
            || rest.split_once(" = ").map(|(name, value)| (name.trim(), value.trim())).ok_or("expected ` = `");
        match keyword {
            "type" => drop(self.definitions.types.insert(definition()?.0.to_owned(), definition()?.1.to_owned())),
            "fragment" => {
                let (head, clause) = definition()?;
                let Pattern::Apply(name, parameters) = Pattern::parse(head)? else {
                    return Err("expected `name(parameters)`".to_owned());
                };
                let parameters = parameters.into_iter().map(|parameter| match parameter {
                    Pattern::Variable(name) => Ok(name),
                    _ => Err("a parameter must be a name".to_owned()),
                });
                let fragment =
                    Fragment { parameters: parameters.collect::<Parsed<_>>()?, clause: Clause::parse(clause)? };
                self.definitions.fragments.entry(name).or_default().push(fragment);
            }
            _ => match keyword.strip_suffix(':').filter(|name| is_name(name)) {
                Some(set) => self.rule(line, rest, Some(set))?,
                None => self.rule(line, &line.text, None)?,
            },
        }
        Ok(())
    }

    fn rule(&mut self, line: &Line, text: &str, set: Option<&str>) -> Parsed<()> {
        let (clause, results) = text.split_once("=>").ok_or("expected `=>`")?;
        let (code, mut reachable) = (self.results(results, set.is_some())?, false);
        if let Some(set) = set.filter(|set| self.sets.iter().all(|(known, _)| known != set)) {
            self.sets.push((set.to_owned(), Tree::default()));
        }
        let tree =
            self.sets.iter_mut().find(|(known, _)| Some(&**known) == set).map_or(&mut self.select, |(_, tree)| tree);
        for mut path in self.definitions.paths(&Clause::parse(clause.trim_end())?, set.is_some())? {
            for step in &mut path.steps {
                if let Step::Condition(guard) = step
                    && guard.ends_with('}')
                {
                    *guard = format!("/* {} */ {guard}", line.place);
                }
            }
            // Only a name on its own is checked here. Within an expression, the Rust compiler does it.
            let code = format!("{}{code}", path.bindings(results));
            let names =
                code.split("Operand::from(").skip(1).filter_map(|rest| rest.split_once(')')).map(|input| input.0);
            if let Some(name) = names
                .filter(|name| is_name(name) && name.starts_with(char::is_lowercase))
                .find(|name| !code.contains(&format!("let {name} = ")))
            {
                return Err(format!("`{name}` is not defined"));
            }
            reachable |= tree.insert(&path.steps, format!("s.note_rule({:?}); {code}", line.place)).is_ok();
        }
        if reachable { Ok(()) } else { Err("an earlier rule matches everything that this one does".to_owned()) }
    }

    /// `[destination =] OPCODE inputs; ...`, and in a named set a last `yield value`.
    fn results(&self, text: &str, in_set: bool) -> Parsed<String> {
        let mut statements = split_outside_brackets(text, ';');
        let returned = match statements.pop_if(|last| last.starts_with("yield ")) {
            Some(last) if in_set => with_registers(&last["yield ".len()..]),
            None if !in_set => "true".to_owned(),
            _ => return Err("a rule ends with `yield` exactly if it belongs to a named set".to_owned()),
        };
        let mut code = String::new();
        for statement in statements {
            let named = statement.split_once(" = ").filter(|(destination, _)| !destination.contains(' '));
            let (destination, instruction) =
                named.map_or((None, statement), |(destination, rest)| (Some(destination), rest));
            if let Some(name) = destination.filter(|name| is_name(name)) {
                code += &format!("let {name} = {}; ", with_registers(instruction));
                continue;
            }
            let (opcode, inputs) = instruction.split_once(' ').unwrap_or((instruction, ""));
            let (defs, count) = self.table.shape(opcode).ok_or(format!("`{opcode}` is not an instruction"))?;
            let inputs = split_outside_brackets(inputs, ',');
            if inputs.len() != count {
                return Err(format!("`{opcode}` has {count} inputs, not {}", inputs.len()));
            }
            let places: Vec<_> =
                destination.map_or(vec!["@0"; usize::from(defs > 0 && !in_set)], |list| list.split(',').collect());
            if places.len() != defs {
                return Err(format!("`{opcode}` has {defs} results, which this does not give places to"));
            }
            let mut results = Vec::new();
            for place in places {
                results.push(match place.split_once('.') {
                    _ if place == "@0" => "s.result()".to_owned(),
                    _ if let Some(index) = place.strip_prefix('@') => format!("s.other_result({index})"),
                    Some((name, ty)) => {
                        let class = self.definitions.types.get(ty).ok_or(format!("`{ty}` is not a type"))?;
                        code += &format!("let {name} = s.temporary(class::{class}); ");
                        name.to_owned()
                    }
                    None => with_registers(place),
                });
            }
            let inputs = inputs.iter().map(|input| format!("Operand::from({})", with_registers(input)));
            let operands: Vec<_> = results.iter().map(|reg| format!("def({reg})")).chain(inputs).collect();
            code += &format!(
                "let mut operands: [Operand; {}] = [{}]; s.emit({opcode}, &mut operands); ",
                operands.len(),
                operands.join(", ")
            );
        }
        Ok(code + &format!("return {returned};"))
    }
}
