//! The one difference between a collect and a fork: who takes the turns.

use std::iter;
use std::ops::Range;
use std::pin::Pin;

use super::child::{Child, Children};
use super::round::{Judge, Round, copy};
use super::row::{at, cut, each};
use super::tally::Changes;
use super::turns::Turn;
use crate::runtime::job::Ancestry;
use crate::steal::{self, Claims, Visitor};

/// A fork offers this many turns at a time, so that a forced yield has few to put back.
const TURNS_OFFERED: usize = 1024;

pub(super) trait Mode<F: Future> {
    /// Starts `children`, the first of which is in the slot `first`. It puts back those it leaves.
    fn start<const COPY: u8>(
        round: &Round<'_>,
        children: Children<'_, F>,
        first: usize,
        judge: impl Judge<F::Output>,
    );

    /// Takes `turn`, and perhaps those that come after it.
    #[inline]
    fn take_turns(
        round: &Round<'_>,
        children: Children<'_, F>,
        turn: Turn,
        _may_start: bool,
        judge: impl Judge<F::Output>,
    ) -> Changes {
        take_turn::<Self, F>(round, cut(children, turn.slots()).0, &turn, judge)
    }
}

/// The calling thread takes every turn.
pub(super) enum InPlace {}

/// The calling thread offers the turns to the other workers of its pool, if it has any.
pub(super) enum Parallel {}

/// `children` are those of the turn.
#[inline]
fn take_turn<M: Mode<F> + ?Sized, F: Future>(
    round: &Round<'_>,
    children: Children<'_, F>,
    turn: &Turn,
    judge: impl Judge<F::Output>,
) -> Changes {
    let mut changes = Changes::default();
    match *turn {
        Turn::Start(ref slots) if round.tally().has_failed() => {
            slots
                .clone()
                .zip(each(children))
                .for_each(|(slot, child)| round.poll(slot, child, &mut changes, judge));
        }
        Turn::Start(ref slots) => M::start::<{ copy::TURN }>(round, children, slots.start, judge),
        Turn::Resume(slot) => {
            round.tally().wakers.count_poll();
            if children[0].suspended().is_some() {
                round.poll(slot, at(children, 0), &mut changes, judge);
            }
        }
    }
    changes
}

impl<F: Future> Mode<F> for InPlace {
    #[inline(always)]
    fn start<const COPY: u8>(
        round: &Round<'_>,
        children: Children<'_, F>,
        first: usize,
        judge: impl Judge<F::Output>,
    ) {
        let end = first + children.len();
        let children = (first..end).zip(each(children));
        let children = round.start::<COPY, F, _>(Ancestry::of(round.outer), children, judge);
        if children.len() > 0 {
            round.put_back(Turn::Start(end - children.len()..end));
        }
    }
}

impl<F: Future<Output: Send> + Send> Mode<F> for Parallel {
    #[inline(always)]
    fn start<const COPY: u8>(
        round: &Round<'_>,
        children: Children<'_, F>,
        first: usize,
        judge: impl Judge<F::Output>,
    ) {
        #[inline(never)]
        fn in_place<F: Future>(
            round: &Round<'_>,
            children: Children<'_, F>,
            first: usize,
            judge: impl Judge<F::Output>,
        ) {
            InPlace::start::<{ copy::OFF_POOL }>(round, children, first, judge);
        }

        let ancestry = Ancestry::of(round.outer);
        if is_on_pool(ancestry) {
            let starter = Starter { round, judge };
            steal::split(
                children,
                first,
                starter,
                #[inline(always)]
                |children| starter.start::<COPY, F>(ancestry, children),
            );
        } else {
            in_place(round, children, first, judge);
        }
    }

    fn take_turns(
        round: &Round<'_>,
        children: Children<'_, F>,
        turn: Turn,
        may_start: bool,
        judge: impl Judge<F::Output>,
    ) -> Changes {
        let mut later = Vec::new();
        if is_on_pool(Ancestry::of(round.outer)) {
            let mut counts = round.tally().counts.lock();
            later.extend(iter::from_fn(|| counts.turns.next(may_start)).take(TURNS_OFFERED));
        }
        if later.is_empty() {
            let changes = take_turn::<Self, F>(round, cut(children, turn.slots()).0, &turn, judge);
            recall_thieves_if_paused(round);
            return changes;
        }
        let mut offers = Offer::deal(children, iter::once(turn).chain(later));
        let taker = TurnTaker { round, judge };
        steal::split(Pin::new(&mut offers[..]), 0, taker, |offers| taker.visit(offers));
        offers
            .into_iter()
            .rev()
            .filter(|offer| offer.children.is_some())
            .for_each(|offer| round.put_back(offer.turn));
        Changes::default()
    }
}

/// Whether the current executor is the pool that the thread works for. A task of any other would
/// be polled from inside one of the pool's.
#[inline(always)]
fn is_on_pool(ancestry: Ancestry<'_>) -> bool {
    steal::is_enrolled() && ancestry.is_in_outermost_root()
}

/// The task cannot yield until every thread that works for it has.
#[inline(always)]
fn recall_thieves_if_paused(round: &Round<'_>) {
    #[cold]
    fn recall(round: &Round<'_>) {
        if round.tally().is_paused() && is_on_pool(Ancestry::of(round.outer)) {
            round.outer.iter().for_each(|job| job.root().begin_yielding());
        }
    }

    if round.tally.get().is_some() {
        recall(round);
    }
}

#[derive(Clone, Copy)]
struct Starter<'a, J> {
    round: &'a Round<'a>,
    judge: J,
}

impl<J> Starter<'_, J> {
    #[inline(always)]
    fn start<'a, const COPY: u8, F: Future>(
        self,
        ancestry: Ancestry<'_>,
        children: Claims<'a, Child<F>>,
    ) -> Claims<'a, Child<F>>
    where
        J: Judge<F::Output>,
    {
        let rest = self.round.start::<COPY, F, _>(ancestry, children, self.judge);
        recall_thieves_if_paused(self.round);
        rest
    }
}

impl<F: Future, J: Judge<F::Output>> Visitor<Child<F>> for Starter<'_, J> {
    fn visit<'a>(&self, children: Claims<'a, Child<F>>) -> Claims<'a, Child<F>> {
        self.start::<{ copy::LOAN }, F>(Ancestry::of(self.round.outer), children)
    }

    fn leave(&self, rest: Range<usize>) {
        self.round.put_back(Turn::Start(rest));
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

#[derive(Clone, Copy)]
struct TurnTaker<'a, J> {
    round: &'a Round<'a>,
    judge: J,
}

impl<'a, F, J> Visitor<Offer<'a, F>> for TurnTaker<'_, J>
where
    F: Future<Output: Send> + Send,
    J: Judge<F::Output>,
{
    fn visit<'b>(&self, mut offers: Claims<'b, Offer<'a, F>>) -> Claims<'b, Offer<'a, F>> {
        while !self.round.tally().is_paused()
            && let Some((_, mut offer)) = offers.next()
        {
            if let Some(children) = offer.children.take() {
                self.round.apply(take_turn::<Parallel, F>(
                    self.round,
                    children,
                    &offer.turn,
                    self.judge,
                ));
            }
        }
        recall_thieves_if_paused(self.round);
        offers
    }

    /// They still have their children, which shows that they must be put back.
    fn leave(&self, _: Range<usize>) {}
}
