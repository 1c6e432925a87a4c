//! A string literal that is subscripted becomes a constant table.
//!
//! ```c
//! for (…) out[i] = "01"[bit];    →    char string0[3] = {'0', '1', 0};
//!                                       for (…) out[i] = string0[bit];
//! ```

use super::{Context, opaque};
use crate::ir::region::Storage;
use crate::ir::tree::{Expr, ExprKind, Extent, STRING, Stmt, StmtKind};
use crate::ir::types::{Rank, Type, TypeKind};
use std::collections::BTreeMap;
use std::rc::Rc;

/// Each character is an assignment.
const LONGEST: usize = 128;

pub fn is_string(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Other(STRING, _))
}

pub fn run(context: &mut Context, body: &mut Vec<Stmt>) {
    let (mut tables, mut declarations) = (BTreeMap::new(), Vec::new());
    let mut replace = |node: &mut Expr| {
        let string = match &mut node.kind {
            ExprKind::Index(base, _) => base,
            // Only a function's own text keeps the address for as long as the literal does.
            ExprKind::Assign(None, pointer, value)
                if pointer.variable().is_some() && is_string(value) && context.stays(value) =>
            {
                value
            }
            _ => return,
        };
        let Some(characters) = context.characters(string) else { return };
        let table = tables.entry(characters.clone()).or_insert_with(|| {
            let (table, declaration) = context.table(&characters, string);
            declarations.push(declaration);
            table
        });
        context.unspellable.insert(string.extent.start);
        **string = Expr { span: string.span, ..table.clone() };
    };
    body.iter_mut().for_each(|it| it.each_expression_mut(&mut |it| it.walk_mut(&mut replace)));
    body.splice(0..0, declarations);
}

impl Context<'_> {
    /// Whether the node is in a function whose calls stay calls.
    fn stays(&self, node: &Expr) -> bool {
        let (site, at) = (self.site, node.extent.start);
        let function = site.unit.function_at(at).filter(|_| site.is_in_callee(at));
        function.is_some_and(|it| opaque::must_stay_a_call(site, &site.program.functions[it]))
    }

    /// The value and the constant of each character of a plain string. All are ASCII, so the sign
    /// of `char` does not matter.
    fn characters(&self, string: &Expr) -> Option<Vec<(i128, Rc<str>)>> {
        is_string(string).then_some(())?;
        let mut all = Vec::new();
        for token in self.site.stream.slice(string.extent) {
            let mut rest = token.text.strip_prefix('"')?.strip_suffix('"')?;
            // `??` may begin a trigraph.
            (rest.is_ascii() && !rest.contains("??")).then_some(())?;
            while !rest.is_empty() {
                let (one, others) = rest.split_at_checked(length_of_first(rest))?;
                let text = if one == "'" { r"'\''".into() } else { format!("'{one}'") };
                let value = self.site.unit.target.character(&text);
                all.push((value.filter(|it| (0..128).contains(it))?, text.into()));
                rest = others;
            }
        }
        all.push((0, "0".into()));
        (all.len() <= LONGEST).then_some(all)
    }

    /// A variable that holds the characters of the `string`, and its declaration.
    fn table(&mut self, characters: &[(i128, Rc<str>)], string: &Expr) -> (Expr, Stmt) {
        let (target, span) = (&self.site.unit.target, string.span);
        let (element, int) = (target.ty(Rank::Char, target.char_is_signed), target.int());
        // Lengths are told apart by where they stand.
        let extent = Extent { end: string.extent.start, ..string.extent };
        let length = Expr { extent, ..self.integer(characters.len(), span) };
        let ty: Type = TypeKind::Array(element.clone().into(), Some(length.into())).into();
        let is_in_callee = self.site.is_in_callee(string.extent.start);
        let storage = if is_in_callee { Storage::Helper } else { Storage::Region };
        let name = self.site.unit.fresh_name(&format!("string{}", self.added.len()));
        let table = self.add(Some(name), ty, storage, span);
        // The entries would count as work, where only the text is compiled.
        let stays = self.stays(string);
        let entries = characters.iter().enumerate().filter(|_| !stays);
        let entries = entries.map(|(at, (value, text))| {
            let place = ExprKind::Index(table.clone().into(), self.integer(at, span).into());
            let value = Expr::at(ExprKind::Integer(*value, text.clone()), int.clone(), span);
            Expr::at(place, element.clone(), span).assigned(value)
        });
        let id = table.variable().expect("a table is a variable");
        let declaration = Stmt::made(StmtKind::Declare(id, entries.collect()), span);
        (table, declaration)
    }
}

/// The bytes that spell the first character of a string's text.
fn length_of_first(text: &str) -> usize {
    let digits =
        |from: usize, radix| text[from..].chars().take_while(|it| it.is_digit(radix)).count();
    match text.as_bytes() {
        [b'\\', b'x', ..] => 2 + digits(2, 16),
        [b'\\', b'0'..=b'7', ..] => 1 + digits(1, 8).min(3),
        [b'\\', ..] => 2,
        _ => 1,
    }
}
