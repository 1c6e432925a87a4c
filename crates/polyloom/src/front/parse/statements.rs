//! Statements, and the scopes that they open.

use super::Parser;
use crate::front::preprocess::Extent;
use crate::ir::tree::{Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::TypeKind;
use lang_c::ast::{self, AsmStatement, BlockItem, ForInitializer, ForStatement, Label};
use lang_c::span::Node;

impl Parser<'_> {
    pub(super) fn stmt(&self, kind: StmtKind, extent: Extent) -> Stmt {
        Stmt { extent, ..Stmt::made(kind, self.stream.span(extent)) }
    }

    pub(super) fn statement(&mut self, node: &Node<ast::Statement>) -> Stmt {
        let extent = self.text.statement_extent(node.span);
        let kind = match &node.node {
            ast::Statement::Compound(items) => self.scoped(extent.end, |parser| {
                StmtKind::Block(items.iter().map(|item| parser.block_item(item)).collect())
            }),
            ast::Statement::Expression(None) => StmtKind::Block(Vec::new()),
            ast::Statement::Expression(Some(term)) => StmtKind::Expr(self.term(term)),
            ast::Statement::If(choice) => StmtKind::If(
                self.term(&choice.node.condition),
                self.inner(&choice.node.then_statement),
                choice.node.else_statement.as_ref().map(|no| self.inner(no)),
            ),
            ast::Statement::For(repeat) => {
                self.scoped(extent.end, |parser| parser.for_loop(&repeat.node))
            }
            ast::Statement::While(repeat) => StmtKind::For {
                init: Vec::new(),
                condition: Some(self.term(&repeat.node.expression)),
                step: None,
                body: self.inner(&repeat.node.statement),
            },
            ast::Statement::DoWhile(repeat) => StmtKind::DoWhile(
                self.inner(&repeat.node.statement),
                self.term(&repeat.node.expression),
            ),
            ast::Statement::Switch(switch) => StmtKind::Switch(
                self.term(&switch.node.expression),
                self.inner(&switch.node.statement),
            ),
            ast::Statement::Labeled(labeled) => {
                let inner = self.inner(&labeled.node.statement);
                match &labeled.node.label.node {
                    Label::Identifier(name) => StmtKind::Labeled(self.word(name.span), inner),
                    Label::Case(value) => StmtKind::Case(Some(self.term(value)), inner),
                    Label::CaseRange(_) => StmtKind::Case(
                        Some(self.other("a range of cases", Vec::new(), extent)),
                        inner,
                    ),
                    Label::Default => StmtKind::Case(None, inner),
                }
            }
            ast::Statement::Goto(label) => StmtKind::Goto(self.word(label.span)),
            ast::Statement::Continue => StmtKind::Continue,
            ast::Statement::Break => StmtKind::Break,
            ast::Statement::Return(value) => {
                StmtKind::Return(value.as_ref().map(|value| self.term(value)))
            }
            ast::Statement::Asm(asm) => StmtKind::Expr(self.asm(&asm.node, extent)),
        };
        self.stmt(kind, extent)
    }

    fn inner(&mut self, node: &Node<ast::Statement>) -> Box<Stmt> {
        Box::new(self.statement(node))
    }

    fn block_item(&mut self, item: &Node<BlockItem>) -> Stmt {
        match &item.node {
            BlockItem::Declaration(declaration) => self.declaration(declaration),
            BlockItem::Statement(statement) => self.statement(statement),
            BlockItem::StaticAssert(assertion) => {
                let extent = self.text.statement_extent(item.span);
                let test = self.term(&assertion.node.expression);
                if !test.any(&mut |part| self.program.variable_of(part).is_some()) {
                    return self.stmt(StmtKind::Block(Vec::new()), extent);
                }
                let kind = ExprKind::Other("a static assertion about a variable", vec![test]);
                let term = self.node(kind, TypeKind::Void.into(), extent);
                self.stmt(StmtKind::Expr(term), extent)
            }
        }
    }

    fn for_loop(&mut self, repeat: &ForStatement) -> StmtKind {
        let init = match &repeat.initializer.node {
            ForInitializer::Declaration(declaration) => Some(self.declaration(declaration)),
            ForInitializer::Expression(expression) => {
                let term = self.term(expression);
                let extent = self.grouped(&term);
                Some(self.stmt(StmtKind::Expr(term), extent))
            }
            ForInitializer::Empty | ForInitializer::StaticAssert(_) => None,
        };
        StmtKind::For {
            init: Vec::from_iter(init),
            condition: repeat.condition.as_ref().map(|condition| self.term(condition)),
            step: repeat.step.as_ref().map(|step| self.term(step)),
            body: self.inner(&repeat.statement),
        }
    }

    fn asm(&mut self, asm: &AsmStatement, extent: Extent) -> Expr {
        let mut operands = Vec::new();
        if let AsmStatement::GnuExtended(extended) = asm {
            let listed = extended.outputs.iter().chain(&extended.inputs);
            operands.extend(listed.map(|operand| self.term(&operand.node.variable_name)));
        }
        self.node(ExprKind::Other("inline assembly", operands), TypeKind::Void.into(), extent)
    }
}
