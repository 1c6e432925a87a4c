//! Where buffers and promotions are declared: in variables, in small arrays, in the place of a
//! temporary, or else on the heap.

use crate::ir::ranges::constants;
use crate::ir::region::Storage as Duration;
use crate::ir::tree::{Expr, ExprKind};
use crate::ir::types::Type;
use crate::loops::{Index, Indexer, Name, Placement, Storage, StorageId, Store, VectorType};
use crate::plan::{fits_lanes, staging};
use crate::target::tuning::code::{
    STACK_BYTES_ANYWAY, STACK_BYTES_EACH, STACK_BYTES_IN_ALL, STACK_BYTES_WITHOUT_HEAP,
};
use itertools::Itertools;
use polyloom_isl::{Error, PwAff, Result};
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

/// What is to be declared.
pub struct Request<'r> {
    pub store: Store,
    pub hint: &'r str,
    pub element: &'r Type,
    pub extents: &'r [PwAff],
    /// The length of the vectors that are to hold the rows.
    pub lanes: Option<usize>,
    pub is_column_major: bool,
}

impl<'r> Request<'r> {
    pub fn new(store: Store, hint: &'r str, element: &'r Type, extents: &'r [PwAff]) -> Self {
        Request { store, hint, element, extents, lanes: None, is_column_major: false }
    }
}

pub struct Memory<'a> {
    indexer: &'a Indexer<'a>,
    storages: Vec<Storage>,
    in_scope: Vec<StorageId>,
    vector_types: RefCell<Vec<Rc<VectorType>>>,
    stack_bytes: i128,
    lane_name: OnceCell<Name>,
    pub has_scratchpad: bool,
}

impl<'a> Memory<'a> {
    pub fn new(indexer: &'a Indexer<'a>) -> Memory<'a> {
        let (storages, in_scope, vector_types) = Default::default();
        Memory {
            indexer,
            storages,
            in_scope,
            vector_types,
            stack_bytes: 0,
            lane_name: OnceCell::new(),
            has_scratchpad: false,
        }
    }

    pub fn into_declarations(self) -> (Vec<Storage>, Vec<Rc<VectorType>>) {
        (self.storages, self.vector_types.take())
    }

    /// Declares storage, which is in scope until [`Memory::leave`]. Several threads run the
    /// declaration at once if it `is_threaded`.
    pub fn enter(&mut self, request: &Request, is_threaded: bool) -> Result<StorageId> {
        let &Request { store, element, is_column_major, .. } = request;
        let extents = request.extents.iter().map(|extent| self.indexer.value(extent));
        let extents: Vec<Index> = extents.try_collect()?;
        let vector = request.lanes.and_then(|lanes| self.vector_type(element, lanes));
        let (name, element) = (self.name(request), element.clone());
        let placement = vector.map_or(Placement::Stack, Placement::Vectors);
        let mut storage = Storage { store, name, element, extents, is_column_major, placement };
        let on_stack = storage.bytes().filter(|&bytes| self.has_room(bytes));
        let successor = self.successor(&storage).filter(|_| !is_threaded);
        match (on_stack, &storage.placement, successor) {
            _ if storage.extents.is_empty() => {}
            _ if self.is_on_chip(&storage) => {
                storage.placement = Placement::Scratchpad(self.taken())
            }
            (_, Placement::Stack, Some(placement)) => storage.placement = placement,
            (Some(bytes), ..) => self.stack_bytes += bytes,
            (None, Placement::Stack, _) => storage = self.on_heap(storage, is_threaded),
            (None, ..) => return Err(Error::Failed("too many registers".into())),
        }
        self.in_scope.push(StorageId(self.storages.len()));
        self.storages.push(storage);
        Ok(StorageId(self.storages.len() - 1))
    }

    fn is_on_chip(&self, storage: &Storage) -> bool {
        let bytes =
            storage.bytes().and_then(|it| it.try_into().ok()).filter(|_| self.has_scratchpad);
        bytes.is_some_and(|it| matches!(storage.store, Store::Staged(_)) || staging::is_on_chip(it))
    }

    /// The bytes of the scratchpad that the declarations in scope take.
    fn taken(&self) -> i64 {
        let ends = self.in_scope.iter().filter_map(|id| self.storages[id.0].scratchpad_end());
        staging::padded(ends.max().unwrap_or(0))
    }

    /// Whether so many more bytes may go on the stack.
    fn has_room(&self, bytes: i128) -> bool {
        let region = &self.indexer.scop.region;
        let usual = (!region.may_allocate()).then_some(STACK_BYTES_WITHOUT_HEAP);
        match region.dialect.stack_bytes.map(i128::from).or(usual) {
            Some(budget) => self.stack_bytes + bytes <= budget,
            None => {
                bytes <= STACK_BYTES_EACH
                    && (bytes <= STACK_BYTES_ANYWAY
                        || self.stack_bytes + bytes <= STACK_BYTES_IN_ALL)
            }
        }
    }

    /// Without a heap, a buffer takes the place of the array that it stands for, if that goes.
    fn successor(&self, storage: &Storage) -> Option<Placement> {
        let (scop, Store::Buffer(array)) = (self.indexer.scop, storage.store) else { return None };
        let array = scop.array(array);
        let symbol = scop.region.symbol(array.symbol.or(array.stands_for)?);
        let stays = scop.needs_fallback();
        (!scop.region.may_allocate() && !stays && symbol.ty.is_array())
            .then_some(storage.bytes()?)?;
        match (symbol.storage, &symbol.temporary) {
            (Duration::Static, Some(own)) => Some(Placement::Static(own.placement.clone())),
            (Duration::Local | Duration::Region, _)
                if scop.region.dialect.stack_bytes.is_none() =>
            {
                (storage.bytes() <= declared_bytes(&symbol.ty)).then_some(Placement::Stack)
            }
            _ => None,
        }
    }

    /// Ends the scope of the latest `count` declarations.
    pub fn leave(&mut self, count: usize) {
        self.in_scope.truncate(self.in_scope.len() - count);
    }

    /// The innermost declaration in scope for a store.
    pub fn find(&self, store: Store) -> Option<(StorageId, &Storage)> {
        let declared = self.in_scope.iter().map(|&id| (id, &self.storages[id.0]));
        declared.rev().find(|(_, storage)| storage.store == store)
    }

    /// The vector of this element type, if its arithmetic is that of the scalars.
    pub fn vector_type(&self, element: &Type, lanes: usize) -> Option<Rc<VectorType>> {
        let has_vectors =
            element.specifier().is_some() && fits_lanes(element) && lanes.is_power_of_two();
        has_vectors.then(|| self.any_vector_type(element, lanes))
    }

    pub fn any_vector_type(&self, element: &Type, lanes: usize) -> Rc<VectorType> {
        let specifier = element.specifier().unwrap_or_default();
        let mut types = self.vector_types.borrow_mut();
        let is_it = |it: &&Rc<VectorType>| {
            it.lanes == lanes && it.element.specifier().as_ref() == Some(&specifier)
        };
        if let Some(known) = types.iter().find(is_it) {
            return Rc::clone(known);
        }
        let name = self.indexer.names.fresh(&format!("{specifier}_x{lanes}"));
        let new = Rc::new(VectorType { name, element: element.clone(), lanes });
        types.push(Rc::clone(&new));
        new
    }

    /// The counter of loops over the lanes of a vector.
    pub fn lane_name(&self) -> Name {
        self.lane_name.get_or_init(|| self.indexer.names.fresh("lane")).clone()
    }

    pub fn storage(&self, id: StorageId) -> &Storage {
        &self.storages[id.0]
    }

    pub fn count(&self) -> usize {
        self.storages.len()
    }

    /// A declaration like an array's, with a last coordinate for so many lanes.
    pub fn widened(&self, id: StorageId, lanes: i128, is_threaded: bool) -> Option<Storage> {
        let own = self.storage(id);
        let bytes = own
            .element
            .bytes()
            .filter(|_| !own.is_column_major && !matches!(own.placement, Placement::Vectors(_)))?;
        let extents = [own.extents.clone(), vec![Index::number(lanes)]].concat();
        let bytes =
            extents.iter().try_fold(i128::from(bytes), |all, it| all.checked_mul(it.as_number()?));
        let name = self.indexer.names.local(&format!("{}lanes", own.name), &|it| {
            self.storages.iter().any(|own| *own.name == *it && own.store != self.storage(id).store)
        });
        let wide = Storage { name, extents, placement: Placement::Stack, ..own.clone() };
        let budget = self
            .indexer
            .scop
            .region
            .dialect
            .stack_bytes
            .map(|it| i128::from(it) - self.stack_bytes);
        Some(if bytes.is_some_and(|it| it <= budget.unwrap_or(2 * STACK_BYTES_EACH)) {
            wide
        } else {
            self.on_heap(wide, is_threaded)
        })
    }

    /// Takes on declarations that are in scope only inside a gang.
    pub fn add(&mut self, storages: Vec<Storage>) {
        self.storages.extend(storages);
    }

    /// The same store gets the same name each time, unless one of that name is in scope.
    fn name(&self, request: &Request) -> Name {
        let is_free = |name| self.in_scope.iter().all(|id| self.storages[id.0].name != name);
        let known = self.storages.iter().find(|it| {
            it.store == request.store
                && it.name.starts_with(request.hint)
                && is_free(it.name.clone())
        });
        known.map_or_else(|| self.indexer.names.fresh(request.hint), |it| it.name.clone())
    }

    /// Declarations that agree in everything share their part of the block.
    fn on_heap(&self, storage: Storage, per_thread: bool) -> Storage {
        let is_alike = |it: &&Storage| {
            matches!(it.placement, Placement::Heap { per_thread: own, .. } if own == per_thread)
                && (it.store, &it.extents) == (storage.store, &storage.extents)
        };
        if let Some(known) = self.storages.iter().find(is_alike) {
            return known.clone();
        }
        let fresh = |role: &str| self.indexer.names.fresh(&format!("{}{role}", storage.name));
        let length = |(at, extent): (usize, &Index)| match extent.as_number() {
            Some(_) => extent.clone(),
            None => Index::variable(&fresh(if storage.is_row(at) { "pitch" } else { "extent" })),
        };
        let lengths = storage.extents.iter().enumerate().map(length).collect();
        Storage {
            placement: Placement::Heap { part: fresh("part"), lengths, per_thread },
            ..storage
        }
    }
}

fn declared_bytes(ty: &Type) -> Option<i128> {
    fn value(length: &Expr) -> Option<i128> {
        match &length.kind {
            ExprKind::Integer(value, _) | ExprKind::Macro { value, .. } => Some(*value),
            ExprKind::Cast(_, operand) => value(operand),
            ExprKind::Binary(operator, left, right) => {
                let [left, right] = [value(left)?, value(right)?].map(|it| [it; 2]);
                Some(constants::operation(*operator, left, right)?[0])
            }
            _ => None,
        }
    }
    let mut lengths = ty.lengths().map(value);
    lengths.try_fold(ty.element().bytes()?.into(), |all: i128, length| all.checked_mul(length?))
}
