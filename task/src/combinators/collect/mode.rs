//! The one difference between a collect and a fork: who takes the turns.

use std::iter;
use std::ops::Add;
use std::pin::Pin;

use super::child::Children;
use super::pinned::{at, cut, each};
use super::round::{IsDecisive, Round};
use super::shared::Changes;
use super::turns::Turn;
use crate::runtime::job::Above;
use crate::steal;

/// A fork offers this many turns at a time, so that a forced yield has few to put back.
const TURNS_OFFERED: usize = 1024;

pub(super) trait Mode<F: Future> {
    /// Starts `children`, the first of which is in the slot `first`. It puts back those it leaves.
    fn start(
        round: &Round<'_>,
        children: Children<'_, F>,
        first: usize,
        is_decisive: impl IsDecisive<F::Output>,
    );

    /// Takes `turn`, and as many of the `later` ones as it likes.
    fn take_turns(
        round: &Round<'_>,
        children: Children<'_, F>,
        turn: Turn,
        later: impl Iterator<Item = Turn>,
        is_decisive: impl IsDecisive<F::Output>,
    ) -> Changes;
}

/// The calling thread takes every turn.
pub(super) enum InPlace {}

/// The calling thread offers the turns to the other workers of its pool, if it has any.
pub(super) enum Parallel {}

/// `children` are those of the turn.
#[inline(always)]
fn take_turn<M: Mode<F>, F: Future>(
    round: &Round<'_>,
    children: Children<'_, F>,
    turn: &Turn,
    is_decisive: impl IsDecisive<F::Output>,
) -> Changes {
    match *turn {
        Turn::Resume(slot) => Above::with(round.outer, |above| {
            round.resume(above, slot, at(children, 0), is_decisive)
        }),
        Turn::Start(ref slots) if round.shared().has_failed() => {
            let drop_unstarted = |(slot, child)| round.poll(slot, child, is_decisive);
            slots.clone().zip(each(children)).map(drop_unstarted).fold(Changes::default(), Add::add)
        }
        Turn::Start(ref slots) => {
            M::start(round, children, slots.start, is_decisive);
            Changes::default()
        }
    }
}

impl<F: Future> Mode<F> for InPlace {
    #[inline(never)]
    fn start(
        round: &Round<'_>,
        children: Children<'_, F>,
        first: usize,
        is_decisive: impl IsDecisive<F::Output>,
    ) {
        let end = first + children.len();
        let mut children = (first..end).zip(each(children));
        Above::with(
            round.outer,
            #[inline(always)]
            |above| round.start(above, &mut children, is_decisive),
        );
        if children.len() > 0 {
            round.put_back(Turn::Start(end - children.len()..end));
        }
    }

    /// It goes on for as long as nothing happens that could change the order of the turns.
    #[inline]
    fn take_turns(
        round: &Round<'_>,
        mut children: Children<'_, F>,
        turn: Turn,
        later: impl Iterator<Item = Turn>,
        is_decisive: impl IsDecisive<F::Output>,
    ) -> Changes {
        let mut changes = Changes::default();
        for turn in iter::once(turn).chain(later) {
            changes = changes
                + take_turn::<Self, F>(
                    round,
                    cut(children.as_mut(), turn.slots()).0,
                    &turn,
                    is_decisive,
                );
            if matches!(turn, Turn::Start(_)) || round.is_halted() {
                break;
            }
        }
        changes
    }
}

impl<F: Future<Output: Send> + Send> Mode<F> for Parallel {
    #[inline(never)]
    fn start(
        round: &Round<'_>,
        children: Children<'_, F>,
        first: usize,
        is_decisive: impl IsDecisive<F::Output>,
    ) {
        Above::with(
            round.outer,
            #[inline(always)]
            |above| {
                if !is_on_pool(above) {
                    return InPlace::start(round, children, first, is_decisive);
                }
                let unstarted = steal::split(
                    children,
                    first,
                    move |children, first| Self::start(round, children, first, is_decisive),
                    #[inline(always)]
                    |children| {
                        round.start(above, children, is_decisive);
                        recall_thieves_if_paused(round);
                    },
                );
                if !unstarted.is_empty() {
                    round.put_back(Turn::Start(unstarted));
                }
            },
        );
    }

    fn take_turns(
        round: &Round<'_>,
        children: Children<'_, F>,
        turn: Turn,
        later: impl Iterator<Item = Turn>,
        is_decisive: impl IsDecisive<F::Output>,
    ) -> Changes {
        let mut later =
            later.take(if Above::with(round.outer, is_on_pool) { TURNS_OFFERED } else { 0 });
        let Some(second) = later.next() else {
            let changes =
                take_turn::<Self, F>(round, cut(children, turn.slots()).0, &turn, is_decisive);
            recall_thieves_if_paused(round);
            return changes;
        };
        let mut offers = Offer::deal(children, [turn, second].into_iter().chain(later));
        take_offers(round, Pin::new(&mut offers), is_decisive);
        let untaken = offers.into_iter().rev().filter(|offer| offer.children.is_some());
        untaken.for_each(|offer| round.put_back(offer.turn));
        Changes::default()
    }
}

/// Whether the current executor is the pool that the thread works for. A task of any other would
/// be polled from inside one of the pool's.
#[inline(always)]
fn is_on_pool(above: Option<Above<'_>>) -> bool {
    steal::is_enrolled() && above.is_some_and(Above::is_in_outermost_root)
}

/// The task cannot yield until every thread that works for it has.
#[inline(always)]
fn recall_thieves_if_paused(round: &Round<'_>) {
    #[cold]
    fn recall(round: &Round<'_>) {
        if round.shared().is_paused() && Above::with(round.outer, is_on_pool) {
            round.outer.iter().for_each(|job| job.root().begin_yielding());
        }
    }

    if round.shared.get().is_some() {
        recall(round);
    }
}

/// A turn, with its children until some thread has taken it.
struct Offer<'a, F: Future> {
    turn: Turn,
    children: Option<Children<'a, F>>,
}

impl<'a, F: Future> Offer<'a, F> {
    /// Gives each turn its children. A turn for a slot that another covers is dropped.
    fn deal(mut rest: Children<'a, F>, turns: impl Iterator<Item = Turn>) -> Vec<Self> {
        let is_needed =
            |turn: &Turn| !matches!(*turn, Turn::Resume(slot) if rest[slot].suspended().is_none());
        let mut offers =
            Vec::from_iter(turns.filter(is_needed).map(|turn| Self { turn, children: None }));
        let mut by_slot = Vec::from_iter(&mut offers);
        by_slot.sort_by_key(|offer| offer.turn.slots().start);
        let mut dealt = 0;
        for offer in by_slot {
            let slots = offer.turn.slots();
            if slots.start >= dealt {
                let (own, after) = cut(rest, slots.start - dealt..slots.end - dealt);
                (offer.children, rest, dealt) = (Some(own), after, slots.end);
            }
        }
        offers
    }
}

/// Takes turns, on this thread and on thieves, until the fork must yield.
fn take_offers<F: Future<Output: Send> + Send>(
    round: &Round<'_>,
    offers: Pin<&mut [Offer<'_, F>]>,
    is_decisive: impl IsDecisive<F::Output>,
) {
    let on_loan = |offers: Pin<&mut [_]>, _| take_offers(round, offers, is_decisive);
    steal::split(offers, 0, on_loan, |offers| {
        let mut changes = Changes::default();
        while !round.shared().is_paused()
            && let Some((_, mut offer)) = offers.next()
        {
            if let Some(children) = offer.children.take() {
                changes =
                    changes + take_turn::<Parallel, F>(round, children, &offer.turn, is_decisive);
            }
        }
        round.apply(changes);
        recall_thieves_if_paused(round);
    });
}
