//! Register blocking for products: statements that accumulate, along one loop, values that each
//! of two other loops reuses.
//!
//! The three loops are tiled for the caches. In a tile the operands are promoted to packed copies,
//! the loops over results are strip-mined into blocks, and each block is promoted to registers.
//! Every element still receives its terms one at a time and in the original order: the vector
//! lanes and the unrolled rows run across elements.

mod blocks;
mod find;

pub use find::{Product, has_product, is_product};

use super::Lower;
use crate::model::scop::StatementId;
use crate::plan::Node;
use crate::target::machine::Machine;
use crate::transform::{Group, Promoter, Row, Tiles};
use itertools::Itertools;
use polyloom_isl::{Dim, Result, Set};

pub struct Blocking {
    /// A block is `rows` by `vectors` registers.
    pub rows: i64,
    pub vectors: i64,
    /// A tile's rows, columns and terms. The first two are whole numbers of blocks.
    pub tile: [i64; 3],
}

/// The products of a group that share their loops.
pub struct Products {
    /// The group's outermost band.
    pub rows: Vec<Row>,
    /// Not empty.
    pub each: Vec<Product>,
}

impl Products {
    pub fn find(group: &Group, machine: &Machine) -> Result<Option<Products>> {
        if group.text_depth() < 3 {
            return Ok(None);
        }
        let rows = group.band()?.rows;
        let found = group.members.iter().map(|member| Product::find(group, member, &rows, machine));
        let mut each: Vec<Product> = found.flatten_ok().try_collect()?;
        let Some(first) = each.first().map(|it| (it.loops, it.lanes)) else { return Ok(None) };
        each.retain(|product| (product.loops, product.lanes) == first);
        Ok(Some(Products { rows, each }))
    }

    fn of(&self, statement: StatementId) -> Option<&Product> {
        self.each.iter().find(|product| product.statement == statement)
    }

    /// Whether some tiles, such as those on a diagonal, cannot be blocked.
    pub fn is_entangled(&self, group: &Group) -> Result<bool> {
        Ok(!self.obstacles(group)?.is_empty())
    }

    /// The other loops of the band run outside, a batch of products at a time.
    pub fn tiles(&self, blocking: &Blocking) -> Tiles {
        let loops = self.each[0].loops;
        let batch = (0..self.rows.len()).filter(|at| !loops.contains(at)).map(|at| (at, 1));
        let own = [1, 0, 2].map(|at| (loops[at], blocking.tile[at]));
        batch.chain(own).map(|(at, size)| (self.rows[at].clone(), size)).collect()
    }

    /// The code of one of those tiles. All but the products, and all of an entangled tile, is left to `lower`.
    pub fn tile(
        &self,
        promoter: &Promoter,
        tile: &Group,
        blocking: &Blocking,
        lower: Lower,
    ) -> Result<Node> {
        let (mut parts, mut clear) = (Vec::new(), tile.clone());
        if let Some(entangled) = self.entangled_tiles(tile)? {
            parts.push(lower(&tile.during(&entangled)?)?);
            clear = tile.during(&entangled.complement().coalesce())?;
        }
        let statements = clear.members.iter().map(|member| member.statement).collect_vec();
        for run in statements.chunk_by(|&a, &b| self.of(a).is_none() && self.of(b).is_none()) {
            parts.push(match self.of(run[0]) {
                Some(product) => {
                    blocks::tile(promoter, &clear.only(run), &self.rows, product, blocking)?
                }
                None => lower(&clear.only(run))?,
            });
        }
        Ok(Node::sequence(parts))
    }

    /// The source instances of the dependences that forbid running the statements one after another
    /// with the products blocked: those that lead to an earlier statement across a product, and those
    /// of a product on itself other than along its accumulation.
    fn obstacles(&self, group: &Group) -> Result<Vec<(StatementId, Set)>> {
        let place =
            |id| group.members.iter().position(|member| member.statement == id).unwrap_or(0);
        let mut found = Vec::new();
        for edge in &group.edges {
            let (source, target) = edge.ends();
            let mut spanned = group.members.iter().take(place(source) + 1).skip(place(target));
            let pairs = match self.of(source) {
                Some(Product { loops: [.., along], .. }) if source == target => {
                    let others = (0..self.rows.len()).filter(|at| at != along);
                    let result = others.map(|at| self.rows[at].of(source).clone()).collect_vec();
                    let result = edge.relation.space().domain().function(&result).to_map();
                    edge.relation.subtract(&result.apply_range(&result.reverse()))
                }
                _ if spanned.any(|it| self.of(it.statement).is_some()) => edge.relation.clone(),
                _ => continue,
            };
            if !pairs.is_empty()? {
                found.push((source, pairs.domain()));
            }
        }
        Ok(found)
    }

    /// The tiles that hold an obstacle at some sizes.
    fn entangled_tiles(&self, tile: &Group) -> Result<Option<Set>> {
        let mut parts = Vec::new();
        for (statement, instances) in self.obstacles(tile)? {
            let tiles = instances.apply(&tile.member(statement).counters().to_map());
            let tiles = tiles.eliminate(Dim::Param, 0, tile.scop.parameters.len()).remove_divs();
            for part in tiles.basic_sets()? {
                // Equalities alone keep the test short, and the rest of the space in few pieces.
                let hull = part.to_set().affine_hull().remove_divs().to_set();
                parts.push(if hull.plain_is_universe()? { part.to_set() } else { hull });
            }
        }
        Ok(parts.into_iter().reduce(|all, part| all.union(&part).coalesce()))
    }
}
