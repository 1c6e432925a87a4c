//! The last step: the model's own list of parameters, on every set and function, and its context.
//!
//! Until here each object has only the parameters that it has met. The model keeps those that some
//! part of it uses, in the order in which the walk met them.

use crate::model::scop::assumptions::{Term, Test};
use crate::model::scop::{Parameter, Scop, Step, Stride, Subscript, Work};
use crate::model::symbolic::{Guards, Parameters, sets};
use crate::model::{Result, refuse};
use itertools::Itertools;
use polyloom_isl::{Dim, Map, PwAff, Set, Space};
use std::rc::Rc;

/// Constraints with larger constants come from the ranges of types, and stay out of the context.
const LARGEST_IN_CONTEXT: i64 = 1 << 14;

/// Something in the model that depends on parameters.
enum Part<'a> {
    Set(&'a mut Set),
    Map(&'a mut Map),
    Function(&'a mut PwAff),
    Stride(&'a mut Stride),
}

fn of_terms(terms: &mut [Term]) -> impl Iterator<Item = Part<'_>> {
    terms.iter_mut().flat_map(|term| [Part::Stride(&mut term.stride), Part::Map(&mut term.range)])
}

/// All the parts but the lengths of arrays with a home, which alone justify no parameter.
fn parts(scop: &mut Scop) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    for statement in &mut scop.statements {
        parts.push(Part::Set(&mut statement.domain));
        for access in &mut statement.accesses {
            parts.push(Part::Map(&mut access.relation));
            parts.extend(access.subscripts.iter_mut().filter_map(|subscript| match subscript {
                Subscript::Affine(value) => Some(Part::Function(value)),
                _ => None,
            }));
        }
        if let Work::Source(body) = &mut statement.work {
            let values = Rc::get_mut(body).into_iter().flat_map(|body| &mut body.values);
            parts.extend(values.map(|(_, value)| Part::Function(value)));
        }
    }
    for array in &mut scop.arrays {
        let Some(home) = &mut array.home else {
            parts.extend(array.extents.iter_mut().flatten().map(Part::Function));
            continue;
        };
        for step in &mut home.element.steps {
            if let Step::Brackets(strides) = step {
                parts.extend(strides.iter_mut().map(Part::Stride));
            }
        }
    }
    for assumption in &mut scop.assumptions {
        match &mut assumption.test {
            Test::Parameters(set) => parts.push(Part::Set(set)),
            Test::AnyNegative(sums) => parts.extend(sums.iter_mut().flat_map(|it| of_terms(it))),
            Test::AtLeast(terms, _) | Test::AtMost(terms, _) => parts.extend(of_terms(terms)),
            Test::Disjoint(footprints) => {
                for footprint in footprints {
                    parts.push(Part::Set(&mut footprint.rows));
                    if let Some((indices, stride)) = &mut footprint.indices {
                        parts.extend([Part::Set(&mut indices.elements), Part::Stride(stride)]);
                        parts.extend(indices.starts.iter_mut().flat_map(|terms| of_terms(terms)));
                    }
                    parts.extend(footprint.elements.iter_mut().flat_map(|terms| of_terms(terms)));
                }
            }
            Test::Running(_) | Test::Condition(_) | Test::Build(_) | Test::Language => {}
        }
    }
    parts.extend(scop.final_values.iter_mut().map(|last| Part::Function(&mut last.value)));
    parts
}

/// Completes a model whose parts each have parameters of their own, and whose strides index
/// the walk's table.
pub fn aligned(mut scop: Scop, table: &Parameters, guards: &Guards) -> Result<Scop> {
    let used = used_parameters(&mut scop, table);
    scop.assumptions.splice(0..0, table.magnitude_tests(&used)?);
    let guarded = |it: &Parameter| Parameter { value: guards.applied(&it.value), ..it.clone() };
    scop.parameters = used.iter().map(|&at| guarded(table.get(at))).collect();
    let space = Space::with_parameters(&scop.parameters.iter().map(|p| &p.name).collect_vec())?;
    for part in parts(&mut scop) {
        match part {
            Part::Set(set) => *set = set.align_params(&space).checked()?,
            Part::Map(map) => *map = map.align_params(&space).checked()?,
            Part::Function(function) => *function = function.align_params(&space).checked()?,
            Part::Stride(stride) => {
                for at in &mut stride.parameters {
                    *at = used.partition_point(|other| other < at);
                }
            }
        }
    }
    for extent in scop.arrays.iter_mut().flat_map(|array| &mut array.extents) {
        let aligned = extent.take().map(|length| length.drop_unused_params().align_params(&space));
        *extent = aligned.filter(|length| length.dim(Dim::Param) == Ok(used.len()));
    }

    scop.context = space.universe();
    for (at, &index) in used.iter().enumerate() {
        let least = table.least(index);
        if least >= 0 {
            scop.context = scop.context.lower_bound(Dim::Param, at, least);
        }
    }
    for assumption in &scop.assumptions {
        if let Test::Parameters(set) = &assumption.test {
            scop.context = scop.context.intersect(&small_part(set)?);
        }
    }
    (scop.context, scop.space) = (scop.context.remove_redundancies(), space);
    if scop.context.is_empty()? {
        return refuse(
            scop.region.span,
            "for every size, some integer in these loops wraps around or some subscript leaves its row",
            "use signed counters, or mark the loop nests as separate regions",
        );
    }
    Ok(scop)
}

/// Strips the parts of parameters that they do not use, and lists the rest in order.
fn used_parameters(scop: &mut Scop, table: &Parameters) -> Vec<usize> {
    let mut pending = Vec::new();
    for part in parts(scop) {
        pending.extend(match part {
            Part::Set(set) => {
                *set = set.drop_unused_params();
                table.indices(&set.space())
            }
            Part::Map(map) => {
                *map = map.drop_unused_params();
                table.indices(&map.space())
            }
            Part::Function(function) => {
                *function = function.drop_unused_params();
                table.indices(&function.domain_space())
            }
            Part::Stride(stride) => stride.parameters.clone(),
        });
    }
    table.with_wide_operands(pending)
}

/// The constraints with small constants that all of a set of parameters meets.
fn small_part(set: &Set) -> Result<Set> {
    let mut part = set.space().universe();
    for constraint in set.remove_divs().unshifted_simple_hull().constraints()? {
        let constant = sets::finite(&constraint.expression().constant());
        if constant.is_some_and(|constant| constant.abs() <= LARGEST_IN_CONTEXT) {
            part = part.intersect(&constraint.to_basic_set().to_set());
        }
    }
    Ok(part)
}
