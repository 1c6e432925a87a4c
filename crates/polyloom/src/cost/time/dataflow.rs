//! The instructions of one iteration of a loop, as a compiler leaves them: each value is computed
//! once, what the loop does not change is computed before it, and scalars stay in registers.
//!
//! Values are numbered in the order of the text. Each knows how long after the loads that feed it
//! it is ready, which gives the latency of the loop's recurrences.

use super::numeric;
use super::operations::{Class, Operation, reduced};
use super::unroll::Item;
use crate::ir::region::{Region, SymbolId};
use crate::ir::tree::{self, BinaryOp, StmtKind, UnaryOp};
use crate::loops::{
    Address, Code, Index, Loop, Op, Placement, Simd, Storage, StorageId, Value, helper_trips,
    usual_trips,
};
use crate::model::scop::ArrayId;
use crate::target::processor::{BRANCHES_A_MISPREDICTION, BRANCHES_AN_INSTRUCTION};
use itertools::Itertools;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// Helpers that call each other may stand for any amount of code. No more than this is read.
const MOST_INSTRUCTIONS: usize = 20_000;
/// A value follows at most this many of the loads that feed it.
const MOST_CHAINS: usize = 8;

/// What a cell is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    Home(ArrayId),
    Storage(usize),
    Variable(SymbolId),
    Register(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub object: Object,
    pub coordinates: Vec<Index>,
    pub fields: Vec<Rc<str>>,
    /// The values in its subscripts.
    data: Vec<Number>,
}

impl Cell {
    fn variable(id: SymbolId) -> Cell {
        let object = Object::Variable(id);
        Cell { object, coordinates: Vec::new(), fields: Vec::new(), data: Vec::new() }
    }
}

/// The index of a value.
pub type Number = usize;

#[derive(Clone, Default)]
pub struct Node {
    varies: bool,
    is_constant: bool,
    is_product: bool,
    is_power_of_two: bool,
    /// 0 for a scalar.
    lanes: usize,
    /// The cycles from the start of the iteration until it is ready.
    pub depth: f64,
    pub chains: Vec<Chain>,
}

/// The slowest way from a load to a value.
#[derive(Clone, Copy)]
pub struct Chain {
    /// The load's place among the accesses.
    pub access: usize,
    pub cycles: f64,
    /// Whether all operations on the way could be regrouped.
    pub is_associative: bool,
    /// Whether that would change how they round.
    pub rounds: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Index(Index),
    Operation(String, Vec<Number>),
}

#[derive(Clone, Copy)]
pub struct Instruction {
    pub class: Class,
    /// Of a scalar, or of one lane.
    pub bytes: f64,
    /// 0 unless it is written as a vector.
    pub lanes: usize,
    /// How often it runs for each run of its leaf.
    pub times: f64,
    /// The leaf, by its place in the loop's body. Absent for what is done before the loop.
    pub leaf: Option<usize>,
    pub is_conditional: bool,
    /// For a load or store of a cell, its place among the accesses.
    pub access: Option<usize>,
}

/// The first read of a cell in an iteration, or a write.
pub struct Access {
    pub cell: Cell,
    pub written: Option<Number>,
    /// Whether the loop's counter or its data changes the address.
    pub moves: bool,
    pub follows_data: bool,
}

pub struct Dataflow<'a> {
    region: &'a Region,
    storages: &'a [Storage],
    counter: Option<&'a str>,
    /// All that the loop stores to.
    changed: HashSet<Object>,
    numbers: HashMap<Key, Number>,
    contents: HashMap<Cell, Number>,
    pub nodes: Vec<Node>,
    pub instructions: Vec<Instruction>,
    pub accesses: Vec<Access>,
    /// Whether a statement holds a loop of its own.
    pub has_inner_loop: bool,
    /// What the recurrences of those loops take in all.
    pub inner_cycles: f64,
    leaf: usize,
    times: f64,
    is_conditional: bool,
}

impl<'a> Dataflow<'a> {
    /// Of the `body` of a loop, or of the region, without the loops inside it.
    pub fn of(
        region: &'a Region,
        storages: &'a [Storage],
        header: Option<&'a Loop>,
        body: &[Item],
    ) -> Dataflow<'a> {
        let mut changed = HashSet::new();
        let mut note = |value: &Value| changed.extend(value.target().and_then(object));
        body.iter().for_each(|item| item.each_value(&mut note));
        let mut flow = Dataflow {
            region,
            storages,
            counter: header.map(|it| &*it.counter),
            changed,
            numbers: HashMap::new(),
            contents: HashMap::new(),
            nodes: Vec::new(),
            instructions: Vec::new(),
            accesses: Vec::new(),
            has_inner_loop: false,
            inner_cycles: 0.0,
            leaf: 0,
            times: 1.0,
            is_conditional: false,
        };
        flow.items(body);
        flow
    }

    fn items(&mut self, items: &[Item]) {
        for item in items {
            match item {
                Item::Loop(..) => self.contents.clear(),
                Item::If(tests, body) => {
                    let is_open =
                        self.counter.is_some_and(|it| tests.iter().any(|t| t.mentions(it)));
                    self.branch(1.0, is_open, |flow| flow.items(body));
                }
                Item::Leaf(_, code) => {
                    self.code(code);
                    self.leaf += 1;
                }
            }
        }
    }

    /// Code that runs in this `share` of the cases. Only what it stores is known after it.
    fn branch<T>(&mut self, share: f64, is_open: bool, read: impl FnOnce(&mut Self) -> T) -> T {
        let (known, outer) = (self.nodes.len(), (self.times, self.is_conditional));
        let accesses = self.accesses.len();
        (self.times, self.is_conditional) = (outer.0 * share, outer.1 || is_open);
        let result = read(self);
        (self.times, self.is_conditional) = outer;
        if self.nodes.len() > known {
            self.numbers.retain(|_, number| *number < known);
        }
        let (reads, writes): (Vec<&Access>, Vec<_>) =
            self.accesses[accesses..].iter().partition(|it| it.written.is_none());
        for read in reads.iter().filter(|read| writes.iter().all(|it| it.cell != read.cell)) {
            self.contents.remove(&read.cell);
        }
        result
    }

    fn code(&mut self, code: &[Code]) {
        for code in code {
            match code {
                Code::Evaluate(value) => _ = self.value(value),
                Code::DeclareVector(symbol, _, value) => {
                    let value = self.value(value);
                    self.contents.insert(Cell::variable(*symbol), value);
                }
                Code::Block(body) => self.code(body),
                Code::If(test, yes, no) => match (&yes[..], &no[..]) {
                    // `if (x < least) least = x;` is a choice between two values.
                    ([Code::Evaluate(Value { op: Op::Assign(None), operands, .. })], [])
                        if !operands[0].is_in_array() =>
                    {
                        let parts = [test, &operands[1], &operands[0]].map(Value::clone);
                        let number = self.value(&Op::Conditional.of(parts, &operands[0].ty));
                        self.write(&operands[0], number);
                    }
                    _ => _ = self.choice(test, [yes, no], |flow, arm| flow.code(arm)),
                },
                Code::While { test, step, body } => {
                    self.repeated(usual_trips(test.as_ref()) as f64, |flow| {
                        flow.code(body);
                        test.iter().chain(step.as_deref()).for_each(|it| _ = flow.value(it));
                    });
                }
                Code::DoWhile(body, test) => self.repeated(usual_trips(None) as f64, |flow| {
                    flow.code(body);
                    flow.value(test);
                }),
                Code::Declare(_) | Code::Break | Code::Continue => {}
            }
        }
    }

    /// A loop inside a statement, in which nothing is taken to be known.
    fn repeated(&mut self, trips: f64, read: impl FnOnce(&mut Self)) {
        self.has_inner_loop = true;
        let counter = self.counter.take();
        self.contents.clear();
        let first = self.accesses.len();
        self.branch(trips, false, read);
        let own = |write: &Access| {
            let chains = write.written.iter().flat_map(|&it| &self.nodes[it].chains);
            let is_own =
                |it: &&Chain| it.access >= first && self.accesses[it.access].cell == write.cell;
            chains.filter(is_own).map(|it| it.cycles).fold(0.0, f64::max)
        };
        // A cell that the loop's own variables choose is another one each time.
        let lasting = self.accesses[first..].iter().filter(|it| !it.follows_data);
        let cycles = lasting.map(own).fold(0.0, f64::max);
        self.inner_cycles += self.times * trips * cycles;
        self.counter = counter;
    }

    /// The value of a test, and the results of the arms that it chooses between. Compilers do a
    /// little arithmetic on both sides, and branch around assignments and anything more.
    fn choice<A, T>(
        &mut self,
        test: &Value,
        arms: impl IntoIterator<Item = A>,
        read: impl Fn(&mut Self, A) -> T,
    ) -> (Number, Vec<T>) {
        let number = self.value(test);
        let (before, accesses) = (self.instructions.len(), self.accesses.len());
        let is_open = self.nodes[number].varies;
        let each = |arm| self.branch(0.5, is_open, |flow| read(flow, arm));
        let results = arms.into_iter().map(each).collect();
        let done =
            self.instructions[before..].iter().filter(|it| it.leaf.is_some() && it.times > 0.0);
        let assigns = self.accesses[accesses..].iter().any(|it| it.written.is_some());
        let is_much = done.clone().count() > 2 || done.clone().any(|it| it.class != Class::Integer);
        let skipped = done.count() as f64 / 2.0;
        if is_open && (assigns || is_much) {
            self.emit(Class::Branch, bytes(test), 0, true, None);
            // Each arm counts half. Either it runs more often than that, or the branch is often mispredicted.
            let times = self.times;
            self.times *= (skipped * BRANCHES_AN_INSTRUCTION).min(BRANCHES_A_MISPREDICTION / 2.0);
            self.emit(Class::Misprediction, bytes(test), 0, true, None);
            self.times = times;
        }
        (number, results)
    }

    fn emit(
        &mut self,
        class: Class,
        bytes: f64,
        lanes: usize,
        varies: bool,
        access: Option<usize>,
    ) {
        let (times, is_conditional) = (self.times, self.is_conditional);
        let leaf = (varies || self.counter.is_none()).then_some(self.leaf);
        let one = Instruction { class, bytes, lanes, times, leaf, is_conditional, access };
        self.instructions.push(one);
    }

    fn push(&mut self, node: Node) -> Number {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn value(&mut self, value: &Value) -> Number {
        let operands = &value.operands[..];
        match (&value.op, operands) {
            (Op::Element(_) | Op::Vector(..) | Op::Variable(_) | Op::Register(_), _) => {
                self.read(value)
            }
            (Op::Index(index), _) => self.index(index, true),
            (Op::Assign(_), [lane, source]) if lane.op == Op::Lane => {
                let inputs = vec![self.value(&lane.operands[0]), self.value(source)];
                let number = self.operation(&Op::Lane, lane, lane, inputs);
                self.write(&lane.operands[0], number)
            }
            (Op::Assign(operator), [target, source]) => {
                let mut number = self.value(source);
                if let Some(operator) = operator {
                    let inputs = vec![self.value(target), number];
                    let wider = if bytes(source) > bytes(target) { source } else { target };
                    number = self.operation(&Op::Binary(*operator), wider, source, inputs);
                }
                self.write(target, number)
            }
            // Its operand only says where the vector starts.
            (Op::Simd(Simd::At, _), [start]) => {
                let known = self.instructions.len();
                let inputs = vec![self.value(start)];
                self.instructions.truncate(known);
                self.operation(&value.op, value, start, inputs)
            }
            (Op::Step { .. }, [target]) => {
                let inputs = vec![self.value(target)];
                let number = self.operation(&Op::Binary(BinaryOp::Add), target, target, inputs);
                self.write(target, number)
            }
            (Op::Conditional | Op::Binary(BinaryOp::And | BinaryOp::Or), [test, arms @ ..]) => {
                let (test, arms) = self.choice(test, arms, Self::value);
                self.operation(&Op::Conditional, value, value, [vec![test], arms].concat())
            }
            (Op::Helper(id), _) => {
                let inputs = operands.iter().map(|it| self.value(it)).collect_vec();
                let helper = &self.region.helpers[id.0];
                let parameters = helper.parameters.iter().map(|&it| Cell::variable(it));
                self.contents.extend(parameters.zip(inputs.iter().copied()));
                let last = helper.body.iter().filter_map(|it| self.source(it)).last();
                self.operation(&Op::Opaque, value, value, inputs.into_iter().chain(last).collect())
            }
            _ => {
                let inputs = operands.iter().map(|it| self.value(it)).collect();
                self.operation(&value.op, value, operands.first().unwrap_or(value), inputs)
            }
        }
    }

    /// A statement of a helper, and the last value that it computes.
    fn source(&mut self, stmt: &tree::Stmt) -> Option<Number> {
        let mut last = None;
        let mut read = |flow: &mut Self| {
            for value in stmt.expressions().into_iter().filter_map(|it| Value::as_written(it).ok())
            {
                last = Some(flow.value(&value));
            }
            let is_branch = matches!(stmt.kind, StmtKind::If(..));
            if is_branch {
                flow.emit(Class::Branch, 4.0, 0, true, None);
            }
            for inner in stmt.children() {
                let share = if is_branch { 0.5 } else { 1.0 };
                last = flow.branch(share, is_branch, |flow| flow.source(inner)).or(last);
            }
        };
        match &stmt.kind {
            _ if self.instructions.len() > MOST_INSTRUCTIONS => {}
            StmtKind::For { .. } => self.repeated(helper_trips(stmt) as f64, read),
            _ => read(self),
        }
        last
    }

    /// `op` on `inputs`, with the type of `result`. The first operand has the type of `first`.
    fn operation(&mut self, op: &Op, result: &Value, first: &Value, inputs: Vec<Number>) -> Number {
        let key = Key::Operation(format!("{op:?}{}", bytes(result)), inputs.clone());
        if let Some(&known) = self.numbers.get(&key) {
            return known;
        }
        let nodes = inputs.iter().map(|&it| &self.nodes[it]).collect_vec();
        let is_by_constant = nodes.last().is_some_and(|it| it.is_constant);
        let reduced =
            nodes.last().filter(|it| it.is_power_of_two).and_then(|_| reduced(op, result, first));
        let op = reduced.as_ref().unwrap_or(op);
        let mut operation = Operation::of(op, result, first, is_by_constant, &self.region.dialect);
        if matches!(op, Op::Gather(_)) && inputs.iter().all_equal() {
            operation.count = 0.0;
        }
        let is_sum = matches!(op, Op::Binary(it) | Op::Lanewise(it) if [BinaryOp::Add, BinaryOp::Sub].contains(it));
        if is_sum && self.region.dialect.fuses_multiply_add && nodes.iter().any(|it| it.is_product)
        {
            (operation.count, operation.cycles) = (0.0, operation.cycles + 1.0);
        }
        let chains = nodes.iter().flat_map(|it| &it.chains).map(|chain| Chain {
            cycles: chain.cycles + operation.cycles,
            is_associative: chain.is_associative && operation.is_associative,
            rounds: chain.rounds || operation.class == Class::Float,
            ..*chain
        });
        let chains = chains.sorted_by(|a, b| b.cycles.total_cmp(&a.cycles));
        let reads_memory = operation.class == Class::Load;
        let node = Node {
            varies: nodes.iter().any(|it| it.varies),
            is_constant: !reads_memory && nodes.iter().all(|it| it.is_constant),
            is_power_of_two: *op == result.op && result.is_power_of_two(),
            is_product: result.is_float()
                && matches!(op, Op::Binary(BinaryOp::Mul) | Op::Lanewise(BinaryOp::Mul)),
            lanes: match op {
                Op::Gather(vector) | Op::Simd(_, vector) => vector.lanes,
                Op::Lane | Op::Runtime(_) => 0,
                _ => nodes.iter().map(|it| it.lanes).max().unwrap_or(0),
            },
            depth: nodes
                .iter()
                .filter(|it| it.varies)
                .map(|it| it.depth + operation.cycles)
                .fold(0.0, f64::max),
            chains: chains.unique_by(|it| it.access).take(MOST_CHAINS).collect(),
        };
        if operation.count > 0.0 && !node.is_constant {
            let (times, width) = (self.times, bytes(result).max(bytes(first)));
            self.times *= operation.count;
            let lanes = if operation.class == Class::Shuffle { 0 } else { node.lanes };
            self.emit(operation.class, width, lanes, node.varies, None);
            self.times = times;
        }
        let number = self.push(node);
        self.numbers.insert(key, number);
        number
    }

    /// A function of the counters. A sum is free in an address.
    fn index(&mut self, index: &Index, is_value: bool) -> Number {
        let key = Key::Index(index.clone());
        if let Some(&known) = self.numbers.get(&key) {
            return known;
        }
        let varies = self.counter.is_none_or(|it| index.mentions(it)) && !index.terms.is_empty();
        let count = numeric::operations(index, self.counter.filter(|_| varies));
        let times = self.times;
        self.times *= count + f64::from(varies && is_value);
        self.emit(Class::Index, 4.0, 0, varies, None);
        self.times = times;
        let is_constant = index.terms.is_empty();
        let number = self.push(Node { varies, is_constant, ..Node::default() });
        self.numbers.insert(key, number);
        number
    }

    /// The access to an lvalue that has an address or is a variable.
    fn access(&mut self, lvalue: &Value) -> Option<Access> {
        let object = object(lvalue)?;
        let data = lvalue.operands.iter().map(|it| self.value(it)).collect_vec();
        let follows_data = data.iter().any(|&it| self.nodes[it].varies);
        let (coordinates, fields) = lvalue
            .address()
            .map_or_else(Default::default, |it| (it.coordinates.clone(), it.suffix.0.clone()));
        let mut moves = follows_data;
        for coordinate in &coordinates {
            let number = self.index(coordinate, false);
            moves |= self.nodes[number].varies;
        }
        let cell = Cell { object, coordinates, fields, data };
        Some(Access { cell, written: None, moves, follows_data })
    }

    /// Emits the load or store, unless the cell is a register.
    fn transfer(&mut self, class: Class, lvalue: &Value, access: Access) {
        let is_register =
            lvalue.address().is_none_or(|Address { storage, coordinates, .. }| {
                let is_local = |id: StorageId| self.storages[id.0].placement.part().is_none();
                let in_vectors =
                    |id: StorageId| matches!(self.storages[id.0].placement, Placement::Vectors(_));
                let is_fixed = coordinates.iter().all(|it| it.terms.is_empty());
                coordinates.is_empty()
                    || storage.is_some_and(|it| in_vectors(it) || is_fixed && is_local(it))
            });
        if !is_register {
            // A load that might fault cannot leave its branch, even if its address is fixed.
            let is_held = self.is_conditional
                && class == Class::Load
                && matches!(access.cell.object, Object::Home(_))
                && access.cell.coordinates.iter().any(|it| !it.terms.is_empty());
            self.emit(
                class,
                bytes(lvalue),
                lanes(lvalue),
                access.moves || is_held,
                Some(self.accesses.len()),
            );
        }
        self.accesses.push(access);
    }

    fn read(&mut self, lvalue: &Value) -> Number {
        let Some(access) = self.access(lvalue) else { return self.push(Node::default()) };
        if let Some(&known) = self.contents.get(&access.cell) {
            return known;
        }
        let is_changed = self.changed.contains(&access.cell.object);
        let own =
            Chain { access: self.accesses.len(), cycles: 0.0, is_associative: true, rounds: false };
        let number = self.push(Node {
            varies: access.moves || is_changed || self.counter.is_none(),
            lanes: lanes(lvalue),
            chains: is_changed.then_some(own).into_iter().collect(),
            ..Node::default()
        });
        self.contents.insert(access.cell.clone(), number);
        self.transfer(Class::Load, lvalue, access);
        number
    }

    fn write(&mut self, lvalue: &Value, number: Number) -> Number {
        match self.access(lvalue) {
            Some(access) => {
                self.contents.insert(access.cell.clone(), number);
                self.transfer(Class::Store, lvalue, Access { written: Some(number), ..access });
            }
            None => {
                lvalue.operands.iter().for_each(|it| _ = self.value(it));
                let is_memory = matches!(lvalue.op, Op::Subscript | Op::Unary(UnaryOp::Deref));
                let lanes = lvalue.vector().map_or(0, |it| it.lanes);
                self.emit(Class::Store, bytes(lvalue), lanes, is_memory || lanes > 0, None);
            }
        }
        number
    }
}

pub fn object(lvalue: &Value) -> Option<Object> {
    match (&lvalue.op, lvalue.address()) {
        (Op::Variable(id), _) => Some(Object::Variable(*id)),
        (Op::Register(register), _) => Some(Object::Register(register.id)),
        (_, address) => {
            address.map(|it| it.storage.map_or(Object::Home(it.array), |id| Object::Storage(id.0)))
        }
    }
}

pub fn bytes(value: &Value) -> f64 {
    value.ty.bytes().unwrap_or(8) as f64
}

pub fn lanes(lvalue: &Value) -> usize {
    match &lvalue.op {
        Op::Vector(_, vector) => vector.lanes,
        Op::Register(register) => register.vector.as_ref().map_or(0, |it| it.lanes),
        _ => 0,
    }
}
