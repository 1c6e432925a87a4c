//! Statements, and the scopes that they open.

use super::Parser;
use crate::front::preprocess::Extent;
use crate::front::syntax::{Statement, StatementKind, Term, TermKind, TyKind};
use lang_c::ast::{self, AsmStatement, BlockItem, ForInitializer, ForStatement, Label};
use lang_c::span::Node;

impl Parser<'_> {
    pub(super) fn statement(&mut self, node: &Node<ast::Statement>) -> Statement {
        let extent = self.text.statement_extent(node.span);
        let kind = match &node.node {
            ast::Statement::Compound(items) => self.scoped(extent.end, |parser| {
                StatementKind::Block(items.iter().map(|item| parser.block_item(item)).collect())
            }),
            ast::Statement::Expression(None) => StatementKind::Block(Vec::new()),
            ast::Statement::Expression(Some(term)) => StatementKind::Term(self.term(term)),
            ast::Statement::If(choice) => StatementKind::If(
                self.term(&choice.node.condition),
                self.inner(&choice.node.then_statement),
                choice.node.else_statement.as_ref().map(|no| self.inner(no)),
            ),
            ast::Statement::For(repeat) => {
                self.scoped(extent.end, |parser| parser.for_loop(&repeat.node))
            }
            ast::Statement::While(repeat) => StatementKind::For {
                init: None,
                condition: Some(Box::new(self.term(&repeat.node.expression))),
                step: None,
                body: self.inner(&repeat.node.statement),
            },
            ast::Statement::DoWhile(repeat) => StatementKind::DoWhile(
                self.inner(&repeat.node.statement),
                self.term(&repeat.node.expression),
            ),
            ast::Statement::Switch(switch) => StatementKind::Switch(
                self.term(&switch.node.expression),
                self.inner(&switch.node.statement),
            ),
            ast::Statement::Labeled(labeled) => {
                let inner = self.inner(&labeled.node.statement);
                match &labeled.node.label.node {
                    Label::Identifier(name) => StatementKind::Labeled(self.word(name.span), inner),
                    Label::Case(value) => StatementKind::Case(Some(self.term(value)), inner),
                    Label::CaseRange(_) => {
                        let kind = TermKind::Other("a range of cases", Vec::new());
                        StatementKind::Case(
                            Some(Term { kind, ty: TyKind::Other.into(), extent }),
                            inner,
                        )
                    }
                    Label::Default => StatementKind::Case(None, inner),
                }
            }
            ast::Statement::Goto(label) => StatementKind::Goto(self.word(label.span)),
            ast::Statement::Continue => StatementKind::Continue,
            ast::Statement::Break => StatementKind::Break,
            ast::Statement::Return(value) => {
                StatementKind::Return(value.as_ref().map(|value| self.term(value)))
            }
            ast::Statement::Asm(asm) => StatementKind::Term(self.asm(&asm.node, extent)),
        };
        Statement { kind, extent }
    }

    fn inner(&mut self, node: &Node<ast::Statement>) -> Box<Statement> {
        Box::new(self.statement(node))
    }

    fn block_item(&mut self, item: &Node<BlockItem>) -> Statement {
        match &item.node {
            BlockItem::Declaration(declaration) => self.declaration(declaration),
            BlockItem::Statement(statement) => self.statement(statement),
            BlockItem::StaticAssert(assertion) => {
                let extent = self.text.statement_extent(item.span);
                let operands = vec![self.term(&assertion.node.expression)];
                let kind = TermKind::Other("a static assertion", operands);
                let term = Term { kind, ty: TyKind::Void.into(), extent };
                Statement { kind: StatementKind::Term(term), extent }
            }
        }
    }

    fn for_loop(&mut self, repeat: &ForStatement) -> StatementKind {
        let init = match &repeat.initializer.node {
            ForInitializer::Declaration(declaration) => Some(self.declaration(declaration)),
            ForInitializer::Expression(expression) => {
                let term = self.term(expression);
                Some(Statement { extent: self.grouped(&term), kind: StatementKind::Term(term) })
            }
            ForInitializer::Empty | ForInitializer::StaticAssert(_) => None,
        };
        StatementKind::For {
            init: init.map(Box::new),
            condition: repeat.condition.as_ref().map(|condition| Box::new(self.term(condition))),
            step: repeat.step.as_ref().map(|step| Box::new(self.term(step))),
            body: self.inner(&repeat.statement),
        }
    }

    fn asm(&mut self, asm: &AsmStatement, extent: Extent) -> Term {
        let mut operands = Vec::new();
        if let AsmStatement::GnuExtended(extended) = asm {
            let listed = extended.outputs.iter().chain(&extended.inputs);
            operands.extend(listed.map(|operand| self.term(&operand.node.variable_name)));
        }
        Term { kind: TermKind::Other("inline assembly", operands), ty: TyKind::Void.into(), extent }
    }
}
