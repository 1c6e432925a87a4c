//! The last step: the model's own list of parameters, on every set and function, and its context.

use super::assumptions::{Term, Test};
use super::needs::small_part;
use super::scop::{Parameter, Scop, Step, Stride, Subscript, Work};
use super::walker::Walker;
use super::{Result, refuse};
use itertools::Itertools;
use polyloom_isl::{Dim, Map, PwAff, Set, Space};
use std::collections::BTreeSet;
use std::rc::Rc;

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
        for step in &mut home.steps {
            if let Step::Brackets(strides) = step {
                parts.extend(strides.iter_mut().map(Part::Stride));
            }
        }
    }
    for assumption in &mut scop.assumptions {
        match &mut assumption.test {
            Test::Parameters(set) => parts.push(Part::Set(set)),
            Test::AtLeast(terms, _) | Test::AtMost(terms, _) => parts.extend(of_terms(terms)),
            Test::Disjoint(footprints) => {
                for footprint in footprints {
                    parts.push(Part::Set(&mut footprint.rows));
                    if let Some((indices, stride)) = &mut footprint.indices {
                        parts.extend([Part::Set(&mut indices.elements), Part::Stride(stride)]);
                    }
                    parts.extend(footprint.elements.iter_mut().flat_map(|terms| of_terms(terms)));
                }
            }
            Test::Condition(_) | Test::Build(_) | Test::Language => {}
        }
    }
    parts.extend(scop.final_values.iter_mut().map(|last| Part::Function(&mut last.value)));
    parts
}

impl Walker<'_> {
    /// Completes a model whose parts each have parameters of their own, and whose strides index
    /// the walk's table.
    pub fn aligned(&self, mut scop: Scop) -> Result<Scop> {
        let used = self.used_parameters(&mut scop);
        scop.assumptions.splice(0..0, self.magnitude_tests(&used)?);
        let parameters = used.iter().map(|&at| &self.parameters.entries[at].parameter);
        scop.parameters = parameters
            .map(|it| Parameter { value: self.speculation.resolved(&it.value), ..it.clone() })
            .collect();
        let space = Space::with_parameters(&scop.parameters.iter().map(|p| &p.name).collect_vec())?;
        for part in parts(&mut scop) {
            match part {
                Part::Set(set) => *set = set.align_params(&space).checked()?,
                Part::Map(map) => *map = map.align_params(&space).checked()?,
                Part::Function(function) => *function = function.align_params(&space).checked()?,
                Part::Stride(stride) => {
                    stride
                        .parameters
                        .iter_mut()
                        .for_each(|at| *at = used.partition_point(|other| other < at));
                }
            }
        }
        for extent in scop.arrays.iter_mut().flat_map(|array| &mut array.extents) {
            let aligned =
                extent.take().map(|length| length.drop_unused_params().align_params(&space));
            *extent = aligned.filter(|length| length.dim(Dim::Param) == Ok(used.len()));
        }

        scop.context = space.universe();
        for (at, &index) in used.iter().enumerate() {
            let least = self.parameters.entries[index].range.0;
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
                self.region.span,
                "for every size, some integer in these loops wraps around or some subscript leaves its row",
                "use signed counters, or mark the loop nests as separate regions",
            );
        }
        Ok(scop)
    }

    /// Strips the parts of parameters that they do not use, and lists the rest in order.
    fn used_parameters(&self, scop: &mut Scop) -> Vec<usize> {
        let mut pending = Vec::new();
        for part in parts(scop) {
            pending.extend(match part {
                Part::Set(set) => {
                    *set = set.drop_unused_params();
                    self.parameters.indices(&set.space())
                }
                Part::Map(map) => {
                    *map = map.drop_unused_params();
                    self.parameters.indices(&map.space())
                }
                Part::Function(function) => {
                    *function = function.drop_unused_params();
                    self.parameters.indices(&function.domain_space())
                }
                Part::Stride(stride) => stride.parameters.clone(),
            });
        }
        let mut used = BTreeSet::new();
        while let Some(index) = pending.pop() {
            if used.insert(index) {
                // A derived value is right only if its wide operands pass their own tests.
                let operands = self.parameters.entries[index].operands.iter();
                pending.extend(
                    operands.filter(|&&operand| self.parameters.entries[operand].is_wide()),
                );
            }
        }
        used.into_iter().collect()
    }
}
