//! Constant bounds on integers: interval arithmetic by C's rules.
//!
//! A result that may leave its type gets the whole range of the type, so wrapping needs no care.

use super::{Bound, Fact, GREATEST, Knowledge, LEAST, Order, Range, given, hull, range_as};
use crate::ir::region::FunctionId;
use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::Type;
use itertools::Itertools;

/// The least and the greatest value of an expression after conversion to an integer type.
pub fn interval<'r>(
    known: &mut impl Knowledge<'r>,
    expr: &Expr,
    to: &Type,
    facts: &[Fact<i128>],
) -> Option<[i128; 2]> {
    to.as_integer()?;
    let [least, greatest] = range_as(known, expr, to, facts);
    Some([least?, greatest?])
}

impl<'r, K: Knowledge<'r>> Bound<K> for i128 {
    fn known(_: &mut K, expr: &Expr, _: &[Fact<i128>]) -> Option<Range<i128>> {
        expr.ty.as_integer().is_none().then(Range::default)
    }

    fn node(known: &mut K, expr: &Expr, facts: &[Fact<i128>]) -> Option<Range<i128>> {
        let ends = match (known.interval(expr), &expr.kind) {
            (Some(ends), _) => ends,
            (_, ExprKind::Integer(value, _)) => [*value; 2],
            _ if syntax::is_logical(expr) => [0, 1],
            (_, ExprKind::Binary(operator, left, right)) => {
                syntax::common_type(left, right)?;
                let [a, b] = [left, right].map(|it| interval(known, it, &expr.ty, facts));
                operation(*operator, a?, b?)?
            }
            (_, ExprKind::Call(Callee::Pure(name), arguments)) if &**name == "abs" => {
                let [low, high] = interval(known, arguments.first()?, &expr.ty, facts)?;
                [0, high.max(-low)]
            }
            (_, ExprKind::Call(Callee::Helper(id), arguments)) => {
                return call(known, *id, arguments, facts);
            }
            _ => return None,
        };
        Some(ends.map(Some))
    }

    fn completed(known: &mut K, expr: &Expr, range: Range<i128>) -> Range<i128> {
        Self::converted(known, expr, range, &expr.ty)
    }

    fn converted(_: &mut K, _: &Expr, range: Range<i128>, to: &Type) -> Range<i128> {
        let Some(ty) = to.as_integer() else { return Range::default() };
        match range {
            [Some(low), Some(high)] if ty.min() <= low && high <= ty.max() => range,
            _ => [Some(ty.min()), Some(ty.max())],
        }
    }

    fn outer(_: &mut K, end: usize, a: &i128, b: &i128) -> Option<i128> {
        Some(*if end == LEAST { a.min(b) } else { a.max(b) })
    }

    /// Only variables get facts. The model then leaves a clamp of anything else to its own bounds,
    /// which need not take a macro's value for granted.
    fn ordered(known: &mut K, order: Order, facts: &[Fact<i128>]) -> Range<i128> {
        let Order { small, large, gap, .. } = order;
        let [a, b] = [small, large].map(|side| interval(known, side, &side.ty, facts));
        match (a, b, syntax::common_type(small, large)) {
            (Some(a), Some(b), Some(ty)) if ty.signed || a[LEAST].min(b[LEAST]) >= 0 => {
                let least = (a[LEAST] + i128::from(gap)).clamp(b[LEAST], b[GREATEST]);
                let greatest = (b[GREATEST] - i128::from(gap)).clamp(a[LEAST], a[GREATEST]);
                [(large, least), (small, greatest)]
                    .map(|(side, bound)| side.variable().map(|_| bound))
            }
            _ => Range::default(),
        }
    }
}

pub fn operation(operator: BinaryOp, a: [i128; 2], b: [i128; 2]) -> Option<[i128; 2]> {
    let corners = |apply: fn(i128, i128) -> Option<i128>| {
        let values = a.into_iter().cartesian_product(b).map(|(a, b)| apply(a, b));
        Some(values.collect::<Option<Vec<_>>>()?.into_iter().minmax().into_option()?.into())
    };
    let [low, high] = b;
    match operator {
        BinaryOp::Add => corners(i128::checked_add),
        BinaryOp::Sub => corners(i128::checked_sub),
        BinaryOp::Mul => corners(i128::checked_mul),
        BinaryOp::Div if low > 0 => corners(i128::checked_div),
        BinaryOp::Rem if low > 0 => {
            Some([a[LEAST].clamp(1 - high, 0), a[GREATEST].clamp(0, high - 1)])
        }
        BinaryOp::Shl if low >= 0 && high < 48 => corners(|a, b| a.checked_mul(1 << b)),
        BinaryOp::Shr if low >= 0 && high < 64 => corners(|a, b| Some(a >> b)),
        BinaryOp::BitAnd => {
            [a, b].into_iter().filter(|[low, _]| *low >= 0).map(|[_, high]| [0, high]).min()
        }
        BinaryOp::BitOr | BinaryOp::BitXor if a[LEAST] >= 0 && low >= 0 => {
            Some([0, (1 << (128 - a[GREATEST].max(high).leading_zeros())) - 1])
        }
        _ => None,
    }
}

fn call<'r>(
    known: &mut impl Knowledge<'r>,
    id: FunctionId,
    arguments: &[Expr],
    facts: &[Fact<i128>],
) -> Option<Range<i128>> {
    let region = known.region();
    let helper = &region.helpers[id.0];
    let named = |&id| Expr::made(ExprKind::Variable(id), &region.symbol(id).ty);
    let (parameters, mut inner) = (helper.parameters.iter().map(named).collect_vec(), Vec::new());
    for (of, argument) in parameters.iter().zip(arguments) {
        let ends = interval(known, argument, &of.ty, facts).into_iter().flatten();
        inner.extend(ends.enumerate().map(|(end, bound)| Fact { of, end, bound }));
    }
    known.nested(|known| returned(known, &helper.body, &helper.result, &inner))?
}

/// What a helper returns, if it consists of `if (…) return …;` statements and a last `return`.
fn returned<'r>(
    known: &mut impl Knowledge<'r>,
    body: &[Stmt],
    ty: &Type,
    facts: &[Fact<i128>],
) -> Option<Range<i128>> {
    let (first, rest) = body.split_first()?;
    match &first.kind {
        StmtKind::Return(Some(value)) if !syntax::has_side_effects(value) => {
            Some(range_as(known, value, ty, facts))
        }
        StmtKind::If(test, yes, no) if !syntax::has_side_effects(test) => {
            let [if_true, if_false] = [true, false].map(|holds| given(known, test, holds, facts));
            let yes = returned(known, syntax::as_list(yes), ty, &if_true)?;
            let no = returned(known, no.as_deref().map_or(rest, syntax::as_list), ty, &if_false)?;
            Some(hull(known, &yes, &no))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::region::Region;

    /// Knows nothing but the trees.
    struct Trees<'r>(&'r Region);

    impl<'r> Knowledge<'r> for Trees<'r> {
        fn region(&self) -> &'r Region {
            self.0
        }

        fn interval(&mut self, _: &Expr) -> Option<[i128; 2]> {
            None
        }

        fn nested<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> Option<T> {
            Some(evaluate(self))
        }
    }

    fn ends(value: &str) -> [i128; 2] {
        let scop = crate::testing::scop(&format!(
            "int kind(int v) {{ if (v < 0) return 2; return v > 1 ? 1 : v; }}
             long out; void f(int v, unsigned u, unsigned char c) {{
             #pragma scop
               for (int i = 0; i < 2; i++) out += {value};
             #pragma endscop
             }}"
        ));
        let mut found = None;
        scop.region.body[0].walk(&mut |node| {
            if let ExprKind::Assign(Some(_), _, value) = &node.kind {
                found = interval(&mut Trees(&scop.region), value, &value.ty, &[]);
            }
        });
        found.unwrap()
    }

    #[test]
    fn operators_conditions_and_helpers_bound_a_value() {
        assert_eq!(ends("3 * c - (v & 7)"), [-7, 765]);
        assert_eq!(ends("v % 5"), [-4, 4]);
        assert_eq!(ends("v < 0 ? 0 : v > 255 ? 255 : v"), [0, 255]);
        assert_eq!(ends("kind(v)"), [0, 2]);
    }

    #[test]
    fn what_may_wrap_has_the_range_of_its_type() {
        assert_eq!(ends("(unsigned char)(c + 1)"), [0, 255]);
        assert_eq!(ends("(u & 3) - 1"), [0, u32::MAX.into()]);
        // A negative `v` is large as an unsigned number, so the test shows nothing of it.
        assert_eq!(ends("v > 9u ? v : 0"), [i32::MIN.into(), i32::MAX.into()]);
    }
}
