//! The first lane of a strip, if each other does the same at its own place.
//!
//! Each statement of the strip is one of these:
//!
//! | Kind | Example | In the plain loop |
//! |---|---|---|
//! | A point loop | `for (g = 0; g < 4; g++) sum[g] += a[i + g][k] * x;` | its body |
//! | One of a copy for each lane | `s2 += a[i + 2][k] * x;` | the first copy |
//! | Shared by the lanes, and writes only private variables | `x = b[k];` | itself |
//! | A loop or `if` with a shared head | `for (k = 0; k < m; k++) …` | itself, around what is left |
//!
//! Copies are matched from the last statement back, so that the uses of variables tell which belong
//! together before their initial values, which all look alike, are reached.

use super::super::header::{Bounds, Header};
use super::super::terms::{Polynomial, Terms, subscripted};
use super::super::{Pass, edit, liveness};
use super::{Strip, twins};
use crate::diag::Span;
use crate::ir::effects::{Effects, Object};
use crate::ir::library::MathCalls;
use crate::ir::region::SymbolId;
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::{Type, TypeKind};
use itertools::Itertools;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::slice::from_ref;

const MOST_COPIES: i128 = 32;

#[derive(Default)]
pub struct Rolled {
    pub list: Vec<Stmt>,
    /// Whether a lane starts before the one before it is done.
    pub is_interleaved: bool,
    /// Where lanes end short of the strip's width.
    pub clips: Vec<Polynomial>,
    /// Of the point loops, in terms of the strip's counter.
    pub bounds: Bounds,
    pub tests: Vec<Expr>,
    pub twins: Vec<(Span, Span)>,
}

/// The hidden variables that pass nothing into or out of an iteration with this body. `live` is what
/// is live after the loop.
pub(super) fn private(pass: &Pass, list: &[Stmt], live: &Symbols) -> Symbols {
    let mut all = &(&pass.written(list) - &liveness::exposed(list)) - live;
    all.retain(|&id| pass.is_hidden(id));
    all
}

pub(super) fn roll(
    pass: &mut Pass,
    strip: &Strip,
    list: &[Stmt],
    live: &Symbols,
) -> Option<Rolled> {
    let private = private(pass, list, live);
    // A local array has an element for each lane, in its last dimension or in its first.
    let choices = [true, false].map(|is_last| lane_arrays(pass, strip, list, is_last));
    choices.into_iter().dedup().find_map(|arrays| {
        let (roles, clips, rolled, [written, unheld, shared]) = Default::default();
        let mut lanes = Lanes {
            pass,
            strip,
            private: &private,
            arrays: &arrays,
            roles,
            clips,
            rolled,
            written,
            unheld,
            shared,
        };
        let mut list = lanes.list(list, true)?;
        let mut rolled = lanes.finish(&list)?;
        drop_lanes(pass, &mut list, &arrays)?;
        edit::drop_unused_declarations(&mut list);
        // What a strip declares, each lane now declares for itself.
        let (declarations, acting): (Vec<Stmt>, Vec<Stmt>) =
            list.iter().cloned().partition(edit::is_bare_declaration);
        let carried = &liveness::exposed(&acting) & &edit::declared(&declarations);
        carried.iter().all(|&id| pass.variable(id).ty.is_array()).then_some(())?;
        if rolled.is_interleaved {
            let mut outer = &(&private & &edit::mentioned(&list)) - &edit::declared(&list);
            outer.retain(|&id| {
                !list
                    .iter()
                    .any(|it| it.any(&mut |it| Header::of(pass, it).is_some_and(|it| it.id == id)))
            });
            let own = pass.rename(&mut list, outer);
            list.splice(0..0, own.into_iter().map(edit::declare));
        }
        rolled.list = list;
        Some(rolled)
    })
}

fn lane_arrays(
    pass: &Pass,
    strip: &Strip,
    list: &[Stmt],
    is_last: bool,
) -> BTreeMap<SymbolId, usize> {
    let declared = edit::declared(list);
    let dimension = |id: SymbolId| {
        let symbol = pass.region.symbol(id);
        let is_scratch = symbol.temporary.as_ref().is_some_and(|it| it.is_confined && !it.persists)
            && symbol.ty.target().is_some_and(Type::is_arithmetic)
            && edit::count_mentions(strip.header.list(), id)
                == edit::count_mentions(&pass.source.body, id);
        (declared.contains(&id) || is_scratch).then_some(())?;
        let mut fitting = symbol.ty.levels().take_while(|it| it.is_array()).positions(|level| {
            let TypeKind::Array(_, Some(length)) = &level.kind else { return false };
            strip
                .width
                .estimate()
                .is_none_or(|it| Terms::new(pass).polynomial(length).estimate() == Some(it))
        });
        Some((id, if is_last { fitting.last() } else { fitting.next() }?))
    };
    edit::mentioned(list).into_iter().filter_map(dimension).collect()
}

/// Takes the dimension of the lanes out of each array, of which only the first lane may be used.
fn drop_lanes(
    pass: &mut Pass,
    list: &mut Vec<Stmt>,
    arrays: &BTreeMap<SymbolId, usize>,
) -> Option<()> {
    fn without(ty: &Type, dimension: usize) -> Type {
        match (&ty.kind, dimension) {
            (TypeKind::Array(element, _), 0) => Type::clone(element),
            (TypeKind::Array(element, length), _) => {
                TypeKind::Array(Rc::new(without(element, dimension - 1)), length.clone()).into()
            }
            _ => ty.clone(),
        }
    }
    for (&id, &dimension) in arrays {
        let new = pass.variable_like(id, without(&pass.variable(id).ty, dimension));
        let (new_id, is_declared) = (new.variable()?, edit::declared(list).contains(&id));
        let mut narrowed = |node: &Expr| {
            let ExprKind::Index(row, lane) = &node.kind else { return None };
            (subscripted(row)? == (id, dimension) && Terms::new(pass).polynomial(lane) == 0.into())
                .then_some(())?;
            let mut row = edit::substituted(row, &[(id, new.clone())].into());
            row.walk_mut(&mut |it| {
                if let (Some((array, _)), ExprKind::Index(base, _)) = (subscripted(it), &it.kind)
                    && array == new_id
                {
                    it.ty = base.ty.target().unwrap_or(&it.ty).clone();
                }
            });
            Some(row)
        };
        for stmt in list.iter_mut() {
            stmt.each_expression_mut(&mut |expr| _ = edit::rewrite(expr, &mut narrowed));
            stmt.each_statement_mut(&mut |stmt| {
                if stmt.declared() == [id] {
                    stmt.kind = StmtKind::Declare(new_id, Vec::new());
                }
            });
        }
        (!edit::mentioned(list).contains(&id)).then_some(())?;
        if !is_declared {
            list.insert(0, edit::declare(new_id));
        }
    }
    Some(())
}

/// Who runs a statement.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Runner {
    Lane(usize),
    PointLoop,
    All,
}

struct Lanes<'a> {
    pass: &'a Pass<'a>,
    strip: &'a Strip<'a>,
    private: &'a Symbols,
    arrays: &'a BTreeMap<SymbolId, usize>,
    /// For a private variable, those that stand in its place in each lane. Empty if it does in all.
    roles: BTreeMap<SymbolId, Vec<SymbolId>>,
    /// Present once some statement has shown where the lanes end.
    clips: Option<Vec<Polynomial>>,
    rolled: Rolled,
    /// The variables that lanes write, those that one may read before it has, and those in shared code.
    written: Symbols,
    unheld: Symbols,
    shared: Symbols,
}

/// What a statement does, and its private variables.
type Key = (String, Vec<SymbolId>);

impl Lanes<'_> {
    fn finish(mut self, list: &[Stmt]) -> Option<Rolled> {
        self.rolled.clips = self.clips?;
        if !self.rolled.is_interleaved {
            return Some(self.rolled);
        }
        let is_total = |id: SymbolId| {
            let mut updates = |it: &Stmt| match &it.kind {
                StmtKind::Expr(
                    it @ Expr {
                        kind: ExprKind::Assign(Some(_), ..) | ExprKind::Step { .. }, ..
                    },
                ) => syntax::assigned_variable(it) == Some(id) && it.ty.is_arithmetic(),
                _ => false,
            };
            edit::count_mentions(list, id) == 1 && list.iter().any(|it| it.any(&mut updates))
        };
        // The model has no accesses for the variables that it follows, so it cannot judge those.
        let declared = edit::declared(list);
        let is_apart = |id: &SymbolId| match self.pass.variable(*id).ty.kind {
            _ if self.roles.get(id).is_some_and(|it| !it.is_empty()) => true,
            _ if self.private.contains(id) => {
                !self.unheld.contains(id) && !self.shared.contains(id)
            }
            TypeKind::Array(..) | TypeKind::Record(_) => true,
            _ => declared.contains(id) || is_total(*id),
        };
        // The last error in the user's order is the one that `errno` keeps.
        let calls = Effects::of_statements(&self.pass.region, list).library_calls;
        let calls = MathCalls::of(calls.iter().map(String::as_str));
        let orders_errors =
            calls.sets_edom && calls.sets_erange && self.pass.region.dialect.math_errno;
        (self.written.iter().all(is_apart) && !orders_errors).then_some(self.rolled)
    }

    fn list(&mut self, list: &[Stmt], is_top: bool) -> Option<Vec<Stmt>> {
        let (declarations, list): (Vec<Stmt>, Vec<Stmt>) =
            list.iter().cloned().partition(edit::is_bare_declaration);
        let is_known = |id: &SymbolId| self.private.contains(id) || self.arrays.contains_key(id);
        (edit::declared(&declarations).iter().all(is_known) && !list.iter().any(edit::jumps))
            .then_some(())?;
        let count =
            self.strip.width.estimate().filter(|&it| it <= MOST_COPIES.min(list.len() as i128));
        let keys_of = |stmt| {
            (0..count.unwrap_or(0)).map(|lane| self.key(from_ref(stmt), -lane)).collect_vec()
        };
        let keys = list.iter().map(keys_of).collect_vec();
        let (mut runners, mut kept) = (vec![None; list.len()], BTreeMap::new());
        let (mut later, mut spans): (Option<Vec<usize>>, Vec<_>) = Default::default();
        for at in (0..list.len()).rev() {
            if runners[at].is_some() {
                continue;
            } else if let Some((body, clips)) = self.point_loop(&list[at]) {
                self.share_roles(&list[at..=at])?;
                self.clip(&body, clips)?;
                runners[at] = Some(Runner::PointLoop);
                kept.insert(at, body);
            } else if let Some(copies) = self.copies(&keys, &runners, at) {
                // Each lane runs its statements in the order of the first.
                later
                    .iter()
                    .all(|later| copies.iter().zip(later).all(|(a, b)| a < b))
                    .then_some(())?;
                let first = &list[copies[0]..=copies[0]];
                self.assign_roles(
                    &copies.iter().zip(0..).map(|(&at, lane)| &keys[at][lane].1[..]).collect_vec(),
                )?;
                self.clip(first, Vec::new())?;
                self.require_width(&count?.into());
                for (lane, &at) in copies.iter().enumerate() {
                    runners[at] = Some(Runner::Lane(lane));
                    self.rolled.twins.extend(twins(first, &list[at..=at]));
                }
                kept.insert(copies[0], first.to_vec());
                spans.push(copies[0]..at + 1);
                later = Some(copies);
            } else {
                runners[at] = Some(Runner::All);
                kept.insert(at, vec![self.shared(&list[at])?]);
            }
        }
        let runners = runners.into_iter().flatten().collect_vec();
        self.follow_variables(&list, &runners);
        // What stands between the copies of a statement will follow all of them.
        for span in spans {
            let is_unbroken = runners[span.clone()].iter().all(|it| matches!(it, Runner::Lane(_)));
            (is_unbroken || self.commute(&list[span])).then_some(())?;
        }
        let lanes =
            runners.iter().map(|it| if let Runner::Lane(lane) = it { Some(lane) } else { None });
        let is_in_order = runners == [Runner::PointLoop]
            || lanes.collect::<Option<Vec<_>>>().is_some_and(|it| it.is_sorted());
        self.rolled.is_interleaved |= !(is_top && is_in_order);
        Some(declarations.into_iter().chain(kept.into_values().flatten()).collect())
    }

    /// Whether the statements may run in any order, since they only load different variables.
    fn commute(&self, list: &[Stmt]) -> bool {
        let loads = |it: &Stmt| {
            edit::assignment(it).is_some_and(|(id, value)| {
                self.private.contains(&id)
                    && !syntax::has_side_effects(value)
                    && edit::count_mentions(list, id) == 1
            })
        };
        list.iter().all(loads)
    }

    fn terms(&self) -> Terms<'_> {
        let mut terms = Terms::new(self.pass);
        terms.lane_arrays.clone_from(self.arrays);
        terms
    }

    /// Of the statements, `by` lanes further on.
    fn key(&self, list: &[Stmt], by: i128) -> Key {
        let mut terms = self.terms();
        terms.anonymous.clone_from(self.private);
        terms.values.insert(self.strip.header.id, self.strip.at.offset(by));
        terms.lane = by.into();
        (terms.statements(list), terms.seen)
    }

    /// The places of the copies for each lane, if the statement at `last` is that of the last lane.
    fn copies(
        &self,
        keys: &[Vec<Key>],
        runners: &[Option<Runner>],
        last: usize,
    ) -> Option<Vec<usize>> {
        let (text, variables) = keys[last].last()?;
        let mut copies = vec![last];
        for lane in (0..keys[last].len() - 1).rev() {
            let agrees = |(own, other): (&SymbolId, &SymbolId)| match self
                .roles
                .get(other)
                .map(|it| &it[..])
            {
                None => !self.roles.contains_key(own),
                Some([]) => own == other,
                Some(family) => family[lane] == *own && family.last() == Some(other),
            };
            let is_copy = |&at: &usize| {
                let (own_text, own) = &keys[at][lane];
                runners[at].is_none() && own_text == text && own.iter().zip(variables).all(agrees)
            };
            copies.insert(0, (0..copies[0]).rev().find(is_copy)?);
        }
        Some(copies)
    }

    /// Takes the private variables of each copy of a statement.
    fn assign_roles(&mut self, copies: &[&[SymbolId]]) -> Option<()> {
        for at in 0..copies[0].len() {
            let all = copies.iter().map(|it| it[at]).collect_vec();
            let family = if all.iter().all_equal() { Vec::new() } else { all.clone() };
            family.iter().all_unique().then_some(())?;
            all.iter()
                .all(|&id| *self.roles.entry(id).or_insert(family.clone()) == family)
                .then_some(())?;
        }
        Some(())
    }

    /// The private variables of the statements are the same in all lanes.
    fn share_roles(&mut self, list: &[Stmt]) -> Option<()> {
        let named = &edit::mentioned(list) & self.private;
        named.into_iter().all(|id| self.roles.entry(id).or_default().is_empty()).then_some(())
    }

    fn require_width(&mut self, length: &Polynomial) {
        if *length != self.strip.width {
            self.rolled.tests.push(edit::binary(
                length.expr(),
                BinaryOp::Eq,
                self.strip.width.expr(),
            ));
        }
    }

    /// All statements end at the same lane, but those that only clear what is private.
    fn clip(&mut self, list: &[Stmt], clips: Vec<Polynomial>) -> Option<()> {
        let is_private = |it: &Expr| {
            subscripted(it).is_some_and(|(id, count)| {
                self.arrays.contains_key(&id) || count == 0 && self.private.contains(&id)
            })
        };
        let clears = |it: &Stmt| {
            matches!(&it.kind, StmtKind::Expr(Expr { kind: ExprKind::Assign(None, target, value), .. })
            if is_private(target) && !syntax::has_side_effects(target) && edit::is_zero(value))
        };
        if clips.is_empty() && list.iter().all(clears) {
            return Some(());
        }
        let known = self.clips.get_or_insert_with(|| clips.clone());
        (known.len() == clips.len() && clips.iter().all(|it| known.contains(it))).then_some(())
    }

    /// The first iteration of a loop over the lanes, and where it ends them early.
    fn point_loop(&mut self, stmt: &Stmt) -> Option<(Vec<Stmt>, Vec<Polynomial>)> {
        let (pass, strip) = (self.pass, self.strip);
        let header = Header::of(pass, stmt).filter(|it| it.is_up && it.has_unit_step())?;
        let (first, own) = (header.start.as_ref()?, Terms::new(pass).polynomial(&header.counter));
        let start = Terms::new(pass).polynomial(first);
        ((start == 0.into() || start == strip.at) && self.private.contains(&header.id))
            .then_some(())?;
        let (mut bounds, mut body) = (Bounds::default(), header.list());
        bounds.add(pass, &header.counter, header.condition)?;
        if let [Stmt { kind: StmtKind::If(test, yes, rest), .. }, others @ ..] = body {
            let is_exit = matches!(syntax::alone(yes).kind, StmtKind::Break | StmtKind::Continue);
            let guard = match (&test.kind, is_exit) {
                (ExprKind::Binary(BinaryOp::Ge, a, b), true) => {
                    Some((edit::binary((**a).clone(), BinaryOp::Lt, (**b).clone()), others))
                }
                (_, false) if others.is_empty() => Some((test.clone(), syntax::as_list(yes))),
                _ => None,
            };
            let is_clip = |test: &Expr| {
                let mut own = Bounds::default();
                own.add(pass, &header.counter, test).is_some()
                    && own
                        .ends
                        .iter()
                        .all(|it| strip.ends.contains(&it.minus(&start).plus(1, &strip.at)))
            };
            if let Some((test, inner)) = guard.filter(|it| rest.is_none() && is_clip(&it.0)) {
                bounds.add(pass, &header.counter, &test)?;
                body = inner;
            }
        }
        let lengths = bounds.ends.iter().map(|end| end.minus(&start)).collect_vec();
        let is_width = |it: &&Polynomial| {
            **it == strip.width
                || it.estimate().is_some_and(|it| Some(it) == strip.width.estimate())
        };
        let length = lengths.iter().find(is_width)?;
        (!body.iter().any(edit::jumps)).then_some(())?;

        // The counter of the point loop stands for the number of the lane.
        let (mut lane, mut first_lane) = (self.terms(), self.terms());
        lane.values.insert(header.id, start.plus(1, &own));
        first_lane
            .values
            .insert(header.id, if start == strip.at { start.plus(1, &own) } else { 0.into() });
        first_lane.values.insert(strip.header.id, strip.at.plus(1, &own));
        first_lane.lane = own.clone();
        (lane.statements(body) == first_lane.statements(body)).then_some(())?;

        let mut body = body.to_vec();
        edit::substitute(
            &mut body,
            &[(header.id, edit::converted(first.clone(), &header.counter.ty)?)].into(),
        );
        for value in &bounds.unsigned {
            let slope = Some(value.slope(header.id)).filter(|it| (0..=1).contains(it))?;
            let first = value.plus(-slope, &own).plus(slope, &start);
            self.rolled
                .bounds
                .unsigned
                .push(Some(first).filter(|it| !it.mentions(&[header.id].into()))?);
        }
        self.rolled.bounds.is_narrow |= bounds.is_narrow;
        self.require_width(length);
        Some((
            body,
            lengths.iter().filter(|it| *it != length).map(|it| it.plus(1, &strip.at)).collect(),
        ))
    }

    /// A statement that runs once for all lanes, with the first lane of what is inside it.
    fn shared(&mut self, stmt: &Stmt) -> Option<Stmt> {
        let (mut head, mut new) = (stmt.clone(), stmt.clone());
        edit::lists(&mut head).into_iter().for_each(Vec::clear);
        let (named, effects) =
            (edit::mentioned(from_ref(&head)), Effects::of_statements(&self.pass.region, [&head]));
        let is_lane = |id: &SymbolId| *id == self.strip.header.id || self.arrays.contains_key(id);
        let is_private =
            |object| matches!(object, Object::Variable(id) if self.private.contains(&id));
        (!named.iter().any(is_lane) && effects.writes_only(is_private)).then_some(())?;
        self.share_roles(from_ref(&head))?;
        self.shared.extend(named);
        for list in edit::lists(&mut new) {
            *list = self.list(list, false)?;
        }
        Some(new)
    }

    /// Notes the variables that a lane may read after another has written them.
    fn follow_variables(&mut self, list: &[Stmt], runners: &[Runner]) {
        let mut holders = BTreeMap::new();
        for (stmt, &runner) in list.iter().map(from_ref).zip(runners) {
            let written = self.pass.written(stmt);
            if runner != Runner::All {
                self.unheld.extend(
                    liveness::exposed(stmt)
                        .into_iter()
                        .filter(|id| holders.get(id) != Some(&runner)),
                );
                self.written.extend(&written);
            }
            let surviving = liveness::before(stmt, written.clone());
            for id in written {
                let is_own = holders.remove(&id) == Some(runner) || !surviving.contains(&id);
                holders
                    .extend((is_own && matches!(runner, Runner::Lane(_))).then_some((id, runner)));
            }
        }
    }
}
