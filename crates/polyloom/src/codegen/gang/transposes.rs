//! Moves a record for each lane between memory and one vector for each field.
//!
//! ```text
//! r0 g0 b0 r1 | g1 b1 r2 g2 | b2 r3 g3 b3    ↔    r0 r1 r2 r3 | g0 g1 g2 g3 | b0 b1 b2 b3
//! ```
//!
//! The records of 16 bytes of lanes, packed, are a few *rows* of 16 bytes. The halves of a wider vector
//! have rows of their own, since shuffles within halves are the cheap ones. Fields narrower than a lane
//! travel together as *words*, and shifts part them.

use super::builder::{Builder, bytes, integer, lane_type, lanewise, set};
use crate::ir::tree::BinaryOp;
use crate::ir::types::Type;
use crate::loops::{Index, Op, Simd, Value};
use itertools::Itertools;

const HALF: usize = 16;

pub struct Records<'v> {
    /// Each with its place in the record, which is 0 for the first, and its element in each lane.
    pub fields: Vec<(usize, &'v [Value])>,
    /// The elements from one lane's record to the next, if they are few and always the same.
    pub stride: Option<usize>,
}

impl Records<'_> {
    fn element(&self) -> &Type {
        &self.fields[0].1[0].ty
    }

    fn element_bytes(&self) -> usize {
        bytes(self.element()) as usize
    }

    /// From the first field to the end of the last.
    fn span(&self) -> usize {
        self.fields.last().map_or(0, |it| it.0 + 1)
    }

    /// Whether the lanes name every element from the first to the last.
    fn is_packed(&self) -> bool {
        self.stride == Some(self.fields.len()) && self.span() == self.fields.len()
    }

    /// Whether each lane's fields are one piece of 8 or 16 bytes.
    fn has_pieces(&self) -> bool {
        let (count, size) = (self.fields.len(), self.element_bytes());
        count == self.span() && count > 1 && size >= 4 && [8, HALF].contains(&(count * size))
    }

    /// Whether a load of all from the first element to the last is worth what it drops.
    fn is_dense(&self) -> bool {
        self.stride.is_some_and(|it| self.span() <= it)
    }
}

impl Builder<'_> {
    /// One vector for each field.
    pub fn load_records(&mut self, records: &Records) -> Option<Vec<Value>> {
        let (size, lanes) = (records.element_bytes(), self.shape.lanes);
        (lanes * size.max(4) >= HALF).then_some(())?;
        if size < 4 {
            let words = self.load_words(records)?;
            let field = |at: usize| self.field_of(&words[at * size / 4], at * size % 4, records);
            return Some(records.fields.iter().map(|it| it.0).map(field).collect());
        }
        let rows = if size == 4 && records.is_dense() && records.fields.len() > 1 {
            self.load_rows(records)?
        } else if records.has_pieces() {
            self.load_pieces(records)
        } else {
            return None;
        };
        let all = self.deinterleaved(rows);
        Some(records.fields.iter().map(|it| all[it.0].clone()).collect())
    }

    pub fn store_records(&mut self, records: &Records, fields: &[Value]) -> Option<()> {
        let (size, lanes) = (records.element_bytes(), self.shape.lanes);
        (lanes * size.max(4) >= HALF).then_some(())?;
        if size < 4 {
            return self.store_words(records, fields);
        }
        let is_packed = size == 4 && records.is_packed();
        (is_packed || records.has_pieces()).then_some(())?;
        let (rows, in_half) = (self.interleaved(fields.to_vec()), HALF / size);
        if is_packed {
            return self.store_rows(records, &rows);
        }
        let count = fields.len();
        for (lane, first) in records.fields[0].1.iter().enumerate() {
            let (half, at) = (lane / in_half, lane % in_half * count);
            let start = half * in_half + at % in_half;
            let piece = self.part_of(&rows[at / in_half], start, count);
            let target = self.vector_of(first, count);
            self.emit(set(&target, self.recast(&piece, &target.ty)));
        }
        Some(())
    }

    /// The lvalue of so many elements from one on.
    fn vector_of(&self, first: &Value, count: usize) -> Value {
        self.vector_with(first.clone(), 0, count)
    }

    /// Likewise from a place in the run of all the lanes' records.
    fn vector_in(&self, records: &Records, place: usize, count: usize) -> Option<Value> {
        let (lane, at) = (place / records.stride?, place % records.stride?);
        let (own, elements) = records.fields.iter().rfind(|it| it.0 <= at)?;
        Some(self.vector_with(elements.get(lane)?.clone(), (at - own) as i128, count))
    }

    fn shuffled(&self, a: &Value, b: &Value, places: impl IntoIterator<Item = usize>) -> Value {
        let places = places.into_iter().collect_vec();
        let vector = self.memory.any_vector_type(&a.ty, places.len());
        Op::Simd(Simd::Shuffle(places), vector).of([a.clone(), b.clone()], &a.ty)
    }

    fn part_of(&self, whole: &Value, start: usize, count: usize) -> Value {
        match length(whole) == count {
            true => whole.clone(),
            false => self.shuffled(whole, whole, start..start + count),
        }
    }

    /// One or two vectors of a type, end to end.
    fn joined(&self, parts: &[Value]) -> Value {
        match parts {
            [low, high] => self.shuffled(low, high, 0..2 * length(low)),
            _ => parts[0].clone(),
        }
    }

    /// The same bytes as lanes of another size.
    fn recast(&self, whole: &Value, element: &Type) -> Value {
        let count = length(whole) * bytes(&whole.ty) as usize / bytes(element) as usize;
        let vector = self.memory.any_vector_type(&Type::plain(element.kind.clone()), count);
        Op::Simd(Simd::Bits, vector.clone()).of([whole.clone()], &vector.element)
    }

    /// The same shuffle in each half. `places` numbers the lanes of a half of `a`, and then those of `b`.
    fn in_halves(&mut self, a: &Value, b: &Value, places: &[usize]) -> Value {
        let (all, half) = (length(a), places.len());
        let each = (0..all).map(|it| {
            let from = places[it % half];
            from / half * all + it / half * half + from % half
        });
        self.copy("t", self.shuffled(a, b, each))
    }

    /// The even lanes of one vector and the odd lanes of another: a shuffle within halves, and then
    /// one of quarters. gcc would take three dearer ones for the same.
    pub fn every_other(&mut self, low: &Value, high: &Value) -> Value {
        let half = length(low) / 2;
        let places = (0..half).step_by(2).chain((half + 1..2 * half).step_by(2)).collect_vec();
        let mixed = self.in_halves(low, high, &places);
        let quarter = |at: usize| at * half / 2..(at + 1) * half / 2;
        self.shuffled(&mixed, &mixed, [0, 2, 1, 3].into_iter().flat_map(quarter))
    }

    /// The rows of records that lie one after another. The last load ends at the last field.
    fn load_rows(&mut self, records: &Records) -> Option<Vec<Value>> {
        let (stride, size, lanes) = (records.stride?, records.element_bytes(), self.shape.lanes);
        let (count, end) = (HALF / size, (lanes - 1) * stride + records.span());
        let (word, rows) = (self.word(records), stride * size / 4);
        let row = |this: &mut Self, at: usize| {
            let half = |half: usize| {
                let place = (half * rows + at) * count;
                let early = (place + count).saturating_sub(end);
                let loaded = this.vector_in(records, place - early, count)?;
                let later = (0..count).map(|it| (it + early) % count);
                let loaded =
                    if early > 0 { this.shuffled(&loaded, &loaded, later) } else { loaded };
                Some(this.recast(&loaded, &word))
            };
            let halves = (0..lanes / 4).map(half).collect::<Option<Vec<_>>>()?;
            Some(this.copy("t", this.joined(&halves)))
        };
        (0..rows).map(|at| row(self, at)).collect()
    }

    fn store_rows(&mut self, records: &Records, rows: &[Value]) -> Option<()> {
        let count = HALF / records.element_bytes();
        for (half, (at, row)) in
            (0..self.shape.lanes / 4).cartesian_product(rows.iter().enumerate())
        {
            let target = self.vector_in(records, (half * rows.len() + at) * count, count)?;
            self.emit(set(&target, self.recast(&self.part_of(row, 4 * half, 4), &target.ty)));
        }
        Some(())
    }

    /// The rows of records that lie anywhere.
    fn load_pieces(&mut self, records: &Records) -> Vec<Value> {
        let (count, in_half) = (records.fields.len(), HALF / records.element_bytes());
        let pieces = records.fields[0].1.iter().map(|it| self.vector_of(it, count)).collect_vec();
        let halves = pieces.chunks(in_half / count).map(|it| self.joined(it)).collect_vec();
        let row = |at: usize| halves.iter().skip(at).step_by(count).cloned().collect_vec();
        (0..count).map(|at| self.copy("t", self.joined(&row(at)))).collect()
    }

    /// From rows to fields.
    fn deinterleaved(&mut self, rows: Vec<Value>) -> Vec<Value> {
        let half = HALF / bytes(&rows[0].ty) as usize;
        match &rows[..] {
            [_] => rows,
            // No two elements of a field have the same place in their rows.
            [_, _, _] => (0..3)
                .map(|field| {
                    let places = (0..4).map(|lane| 3 * lane + field).collect_vec();
                    let row = |at| places.iter().find(|it| *it % 4 == at).map_or(0, |it| it / 4);
                    let all = self.blended(&rows, row);
                    self.in_halves(&all, &all, &places.iter().map(|it| it % 4).collect_vec())
                })
                .collect(),
            _ => {
                let [even, odd] = [0, 1].map(|first| {
                    let places = (first..2 * half).step_by(2).collect_vec();
                    let own = rows.iter().tuples().map(|(a, b)| self.in_halves(a, b, &places));
                    let own = own.collect();
                    self.deinterleaved(own)
                });
                even.into_iter().interleave(odd).collect()
            }
        }
    }

    /// From fields to rows.
    fn interleaved(&mut self, fields: Vec<Value>) -> Vec<Value> {
        let half = HALF / bytes(&fields[0].ty) as usize;
        match &fields[..] {
            [_] => fields,
            [_, _, _] => {
                let placed = fields.iter().enumerate().map(|(field, it)| {
                    let lane = |at| (0..4).find(|lane| (3 * lane + field) % 4 == at).unwrap_or(0);
                    self.in_halves(it, it, &(0..4).map(lane).collect_vec())
                });
                let placed = placed.collect_vec();
                (0..3).map(|row| self.blended(&placed, |at| (4 * row + at) % 3)).collect()
            }
            _ => {
                let [even, odd] = [0, 1].map(|first| {
                    self.interleaved(fields[first..].iter().step_by(2).cloned().collect())
                });
                let pairs = even.iter().zip(&odd).cartesian_product([0, half / 2]);
                let row = |((a, b), start): (_, usize)| {
                    let places = (0..half).map(|it| start + it / 2 + it % 2 * half);
                    self.in_halves(a, b, &places.collect_vec())
                };
                pairs.map(row).collect()
            }
        }
    }

    /// Each of the four lanes of a half from the one of three vectors that `source` names.
    fn blended(&mut self, three: &[Value], source: impl Fn(usize) -> usize) -> Value {
        (1..3).fold(three[0].clone(), |all, next| {
            let places = (0..4).map(|at| if source(at) == next { at + 4 } else { at });
            self.in_halves(&all, &three[next], &places.collect_vec())
        })
    }

    /// Four narrow integers as `int`s. With only SSE2, gcc passes any plainer form through memory.
    pub fn unpacked(&mut self, part: &Value) -> Value {
        let (size, int) = (bytes(&part.ty), Value::int());
        let doubled = |this: &mut Self, all: &Value, count: usize| {
            this.copy("t", this.shuffled(all, all, (0..count).map(|it| it / 2)))
        };
        let mut halves = part.clone();
        if size == 1 {
            let word = self.copy("t", self.recast(part, &int));
            let mut lanes = vec![Value::number(0); 4];
            lanes[0] = self.lane_of(&word, &Index::default());
            let all = self.copy("t", self.recast(&self.gather(lanes, &int), &part.ty));
            let pairs = doubled(self, &all, HALF);
            halves = self.recast(&pairs, &integer(2, false));
        }
        let signed = part.ty.as_integer().is_some_and(|it| it.signed);
        let words = doubled(self, &halves, HALF / 2);
        let spare = Value::number(32 - 8 * i128::from(size));
        lanewise(BinaryOp::Shr, &self.recast(&words, &integer(4, signed)), &spare)
    }

    /// The type of the lanes of a row.
    fn word(&self, records: &Records) -> Type {
        match records.element_bytes() < 4 {
            true => integer(4, false),
            false => lane_type(records.element()).unwrap_or_else(|| records.element().clone()),
        }
    }

    /// Each lane's record of narrow fields in one or two words. What follows its last field is anything.
    fn load_words(&mut self, records: &Records) -> Option<Vec<Value>> {
        let (stride, size, lanes) = (records.stride?, records.element_bytes(), self.shape.lanes);
        let (record, word) = (stride * size, self.word(records));
        let whole = (lanes - 1) * record + records.span() * size;
        let has_byte_shuffles = self.source.vector_bytes >= 32;
        let words = match record {
            _ if !records.is_dense() => return None,
            2 | 4 if records.is_packed() => {
                let all = self.vector_in(records, 0, lanes * stride)?;
                self.resized(&self.recast(&all, &integer(record as u64, false)), &word)
            }
            8 | 12 | 16 if has_byte_shuffles || records.is_packed() => {
                let rows = self.load_rows(records)?;
                return Some(self.deinterleaved(rows));
            }
            3 | 4 if has_byte_shuffles && lanes == 8 => {
                let half = |start: usize| {
                    let loaded = self.vector_in(records, start / size, HALF / size)?;
                    Some(self.recast(&loaded, &integer(8, true)))
                };
                let both = self.joined(&[half(0)?, half(whole - HALF)?]);
                let both = self.copy("t", self.recast(&both, &integer(1, false)));
                let place = |byte: usize| {
                    let place = byte / 4 * record + (byte % 4).min(records.span() * size - 1);
                    if byte < HALF { place } else { place + 2 * HALF - whole }
                };
                self.recast(&self.shuffled(&both, &both, (0..2 * HALF).map(place)), &word)
            }
            _ => return None,
        };
        Some(vec![self.keep("t", words)])
    }

    /// The field that starts so many bytes into each word.
    fn field_of(&self, words: &Value, start: usize, records: &Records) -> Value {
        let (bits, int) = (8 * records.element_bytes() as i128, Value::int());
        let by = |op, it: &Value, number: i128| match number {
            0 => it.clone(),
            _ => lanewise(op, it, &Value::number(number)),
        };
        let start = 8 * start as i128;
        if records.element().as_integer().is_some_and(|it| it.signed) {
            let top = self.bits(&by(BinaryOp::Shl, words, 32 - bits - start), &int);
            return by(BinaryOp::Shr, &top, 32 - bits);
        }
        by(BinaryOp::BitAnd, &self.bits(&by(BinaryOp::Shr, words, start), &int), (1 << bits) - 1)
    }

    fn store_words(&mut self, records: &Records, fields: &[Value]) -> Option<()> {
        let (size, lanes, word) = (records.element_bytes(), self.shape.lanes, self.word(records));
        let record = fields.len() * size;
        let has_form = [2, 4, 8].contains(&record) || record == 3 && lanes == 8;
        (records.is_packed() && has_form).then_some(())?;
        let packed = |fields: &[Value]| {
            let each = fields.iter().enumerate().map(|(at, field)| {
                let mask = Value::number((1 << (8 * size)) - 1);
                let own = self.bits(&lanewise(BinaryOp::BitAnd, field, &mask), &word);
                lanewise(BinaryOp::Shl, &own, &Value::number((8 * size * at) as i128))
            });
            each.reduce(|all, it| lanewise(BinaryOp::BitOr, &all, &it))
        };
        let words = fields.chunks(4 / size).map(packed).collect::<Option<_>>()?;
        let words = self.keep_all("t", words);
        match record {
            8 => {
                let rows = self.interleaved(words);
                self.store_rows(records, &rows)?
            }
            3 => {
                // Each half packs its own bytes, and then the second moves up to the first.
                let all = self.recast(&words[0], &integer(1, false));
                let places = (0..HALF).map(|it| if it < 12 { it + it / 3 } else { 3 });
                let halves = self.in_halves(&all, &all, &places.collect_vec());
                let halves = self.recast(&halves, &word);
                let all = self.copy("t", self.shuffled(&halves, &halves, [0, 1, 2, 4, 5, 6, 3, 7]));
                let all = self.recast(&all, &integer(8, true));
                for (start, count) in [(0, 2), (2, 1)] {
                    let target = self.vector_in(records, 8 * start, 8 * count)?;
                    self.emit(set(
                        &target,
                        self.recast(&self.part_of(&all, start, count), &target.ty),
                    ));
                }
            }
            _ => {
                let target = self.vector_in(records, 0, lanes * fields.len())?;
                let narrow = self.resized(&words[0], &integer(record as u64, false));
                self.emit(set(&target, self.recast(&narrow, &target.ty)));
            }
        }
        Some(())
    }
}

fn length(vector: &Value) -> usize {
    vector.vector().map_or(1, |it| it.lanes)
}
