//! Loops that write the zeros of `calloc`.

use super::{Block, Fate, Walk};
use crate::ir::region::{Storage, SymbolId};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::{Rank, TypeKind};
use crate::normalize::elision::sizes;
use itertools::Itertools;

impl Walk<'_> {
    /// A temporary that relied on the zeros of `calloc` could not leave its block.
    pub(super) fn clear_temporaries(&mut self) {
        let cleared = self.blocks.iter().rev();
        let cleared = cleared.filter(|(_, it)| &*it.allocator == "calloc" && it.fate != Fate::Read);
        for (id, at) in cleared.map(|(&id, it)| (id, it.at)).collect_vec() {
            if let Some(loops) = self.clearing(id) {
                self.kept.insert(at, loops);
            }
        }
    }

    fn clearing(&mut self, block: SymbolId) -> Option<Stmt> {
        let mut array = self.variable(block);
        let has_header = matches!(self.target_of(block)?.kind, TypeKind::Record(_));
        if has_header {
            let mut members = Vec::new();
            for stmt in &self.kept {
                stmt.walk(&mut |node| {
                    members
                        .extend(self.pointers.field(node).filter(|it| it.0 == block).map(|_| node))
                });
            }
            let last = self.site.program.layout(self.target_of(block)?)?.members.last()?;
            matches!(last.ty.kind, TypeKind::Array(_, None)).then_some(())?;
            let is_last = |it: &&Expr| self.pointers.field(it).is_some_and(|it| it.1 == last.name);
            array = Expr { spelling: None, ..members.into_iter().find(is_last)?.clone() };
        }
        let (element, span) = (array.ty.target()?.decayed(), array.span);
        let (wide, int) =
            (self.site.unit.target.ty(Rank::LongLong, true), self.site.unit.target.int());
        let number =
            |it: i128| Expr::at(ExprKind::Integer(it, it.to_string().into()), int.clone(), span);
        let Block { sizes, header, .. } = &self.blocks[&block];
        let factors = sizes::count(sizes, &element, has_header || header.is_some())?.into_iter();
        let factors = factors.map(|it| it.clone().cast("long long", wide.clone()));
        let count = factors.reduce(|all, next| all.joined(BinaryOp::Mul, next, wide.clone()))?;
        let id = self.add("at", wide.clone(), Storage::Region, span);
        let counter = self.variable(id);
        let place = Expr::at(ExprKind::Index(array.into(), counter.clone().into()), element, span);
        let step = ExprKind::Step { target: counter.clone().into(), up: true, prefix: false };
        let start = StmtKind::Declare(id, vec![counter.clone().assigned(number(0))]);
        let kind = StmtKind::For {
            init: vec![Stmt::made(start, span)],
            condition: Some(counter.joined(BinaryOp::Lt, count, int.clone())),
            step: Some(Expr::at(step, wide, span)),
            body: Stmt::made(StmtKind::Expr(place.assigned(number(0))), span).into(),
        };
        Some(Stmt::made(kind, span))
    }
}
