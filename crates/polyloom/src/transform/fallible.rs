//! Searches whose test can fail, as every question to isl can. Each stops as soon as it has its answer.

use polyloom_isl::Result;

pub trait Fallible: Iterator + Sized {
    fn try_find_map<T>(
        mut self,
        mut find: impl FnMut(Self::Item) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        self.find_map(|item| find(item).transpose()).transpose()
    }

    fn try_any(self, mut test: impl FnMut(Self::Item) -> Result<bool>) -> Result<bool> {
        Ok(self.try_find_map(|item| Ok(test(item)?.then_some(())))?.is_some())
    }

    fn try_all(self, mut test: impl FnMut(Self::Item) -> Result<bool>) -> Result<bool> {
        Ok(!self.try_any(|item| Ok(!test(item)?))?)
    }

    fn try_filter(
        self,
        mut test: impl FnMut(&Self::Item) -> Result<bool>,
    ) -> Result<Vec<Self::Item>> {
        self.filter_map(|item| test(&item).map(|keep| keep.then_some(item)).transpose()).collect()
    }
}

impl<I: Iterator> Fallible for I {}
