//! Which outputs end a collect early, and what its ending proves about them.

use super::round::IsDecisive;

/// For a collect that no output ends early.
#[inline(always)]
pub(super) fn never<T>(_: &T) -> bool {
    false
}

#[inline(always)]
pub(super) fn expect_all<T, Decisive>(ended: Result<T, Decisive>) -> T {
    ended.unwrap_or_else(|_| unreachable!("no output is decisive"))
}

/// Shows that an output `O` is a `T` or an `E`, and that an `E` is decisive.
///
/// A bound on `impl Future` cannot say so. rustc checks that an `async` block is `Send` with its
/// lifetimes erased, and then finds no two types equal if they have any.
pub(super) struct Fallible<O, T, E> {
    pub(super) is_err: fn(&O) -> bool,
    pub(super) into_result: fn(O) -> Result<T, E>,
}

impl<T, E> Fallible<Result<T, E>, T, E> {
    pub(super) const RESULT: Self = Self { is_err: Result::is_err, into_result: |result| result };
}

impl<O, T, E> Fallible<O, T, E> {
    #[inline(always)]
    pub(super) fn is_decisive(&self) -> impl IsDecisive<O> + use<O, T, E> {
        self.is_err
    }

    #[inline(always)]
    pub(super) fn expect_ok(&self, output: O) -> T {
        (self.into_result)(output).unwrap_or_else(|_| unreachable!("an error is decisive"))
    }

    #[inline(always)]
    pub(super) fn expect_err(&self, decisive: O) -> E {
        (self.into_result)(decisive).err().expect("only an error is decisive")
    }
}
