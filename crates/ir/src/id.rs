//! Typed handles, and the vectors that they index.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut, Range};

/// A handle into an [`IdVec`].
pub trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares a 32-bit handle whose `Option` is no larger.
#[macro_export]
macro_rules! id {
    ($($(#[$doc:meta])* $visibility:vis struct $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(::std::num::NonZeroU32);

        impl $crate::Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(::std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }

            #[inline]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl ::std::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                write!(f, "{}({})", stringify!($name), $crate::Id::index(*self))
            }
        }
    )*};
}

/// A vector indexed by one kind of handle.
#[derive(Clone, Debug)]
pub struct IdVec<K, V>(Vec<V>, PhantomData<K>);

impl<K, V> Default for IdVec<K, V> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<K: Id, V> IdVec<K, V> {
    #[inline]
    pub fn push(&mut self, value: V) -> K {
        let id = self.next_id();
        self.0.push(value);
        id
    }

    #[inline]
    pub(crate) fn next_id(&self) -> K {
        K::new(self.0.len())
    }

    #[inline]
    pub fn get(&self, id: K) -> Option<&V> {
        self.0.get(id.index())
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = K> + use<K, V> {
        (0..self.0.len()).map(K::new)
    }

    pub fn entries(&self) -> impl Iterator<Item = (K, &V)> {
        self.ids().zip(&self.0)
    }

    pub fn extend(&mut self, values: impl IntoIterator<Item = V>) {
        self.0.extend(values);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl<K: Id, V: Clone> IdVec<K, V> {
    /// Makes this a table of `len` copies of `value`, keeping its memory.
    pub fn reset(&mut self, len: usize, value: V) {
        self.0.clear();
        self.0.resize(len, value);
    }

    /// Extends the table with copies of `value` until it has `len` entries.
    #[inline]
    pub fn grow(&mut self, len: usize, value: V) {
        if len > self.0.len() {
            self.0.resize(len, value);
        }
    }
}

impl<K, V> FromIterator<V> for IdVec<K, V> {
    fn from_iter<I: IntoIterator<Item = V>>(values: I) -> Self {
        Self(values.into_iter().collect(), PhantomData)
    }
}

impl<K, V> Deref for IdVec<K, V> {
    type Target = [V];

    #[inline]
    fn deref(&self) -> &[V] {
        &self.0
    }
}

impl<K, V> DerefMut for IdVec<K, V> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [V] {
        &mut self.0
    }
}

impl<K: Id, V> Index<K> for IdVec<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, id: K) -> &V {
        &self.0[id.index()]
    }
}

impl<K: Id, V> IndexMut<K> for IdVec<K, V> {
    #[inline]
    fn index_mut(&mut self, id: K) -> &mut V {
        &mut self.0[id.index()]
    }
}

/// A run of `T`s in a pool that many lists share.
#[derive(Debug, PartialEq, Eq)]
pub struct List<T> {
    start: u32,
    end: u32,
    item: PhantomData<T>,
}

impl<T> List<T> {
    pub const EMPTY: Self = Self { start: 0, end: 0, item: PhantomData };

    /// What was pushed to `pool` since its length was `start`.
    #[inline]
    pub fn since(start: usize, pool: &[T]) -> Self {
        Self { start: start as u32, end: pool.len() as u32, item: PhantomData }
    }

    #[inline]
    pub fn append(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len();
        pool.extend(items);
        Self::since(start, pool)
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn of(self, pool: &[T]) -> &[T] {
        &pool[self.range()]
    }

    #[inline]
    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

impl<T> Clone for List<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for List<T> {}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self::EMPTY
    }
}
