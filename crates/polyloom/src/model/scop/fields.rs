//! The fields of an array of structs. The model keeps each as an array of its own, and does not know
//! where they lie, so this guesses it from the order of their names.

use super::{ArrayId, Lvalue, Scop, Step};

#[derive(Clone, Copy)]
pub struct Field<'a> {
    variable: &'a str,
    /// From the variable to the struct.
    way: &'a [Step],
    pub number: usize,
    /// Of the struct's members.
    pub count: usize,
}

impl Field<'_> {
    pub fn is_beside(&self, other: &Field) -> bool {
        self.variable == other.variable && self.way == other.way
    }

    /// Whether its struct is an element of an array, and no member of another.
    pub fn is_of_an_element(&self) -> bool {
        matches!(self.way.last(), Some(Step::Brackets(_)))
    }
}

impl Scop {
    pub fn field(&self, array: ArrayId) -> Option<Field<'_>> {
        let Lvalue { variable, steps } = &self.array(array).home.as_ref()?.element;
        let (Step::Field(name), way) = steps.split_last()? else { return None };
        self.region.records.iter().filter(|it| !it.is_union).find_map(|record| {
            let number = record.members.iter().position(|it| it == name)?;
            Some(Field { variable, way, number, count: record.members.len() })
        })
    }

    /// The arrays whose elements lie in the same structs as this one's, itself among them.
    pub fn interleaved_with(&self, array: ArrayId) -> Vec<ArrayId> {
        let structs = |id: ArrayId| {
            let Lvalue { variable, steps } = &self.array(id).home.as_ref()?.element;
            let last = steps.iter().rposition(|it| matches!(it, Step::Brackets(_)))?;
            matches!(steps.get(last + 1)?, Step::Field(_)).then(|| (variable, &steps[..=last]))
        };
        let own = structs(array);
        self.array_ids().filter(|&it| it == array || own.is_some() && structs(it) == own).collect()
    }
}
