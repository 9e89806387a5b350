//! A one-way flag that wakes and calls its listeners.

use std::collections::BTreeMap;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use crate::failure::contain;
use crate::stack;
use crate::sync::Mutex;
use crate::sync::atomic::AtomicU8;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const UNSET: u8 = 0;
/// Unset, and somebody has asked to hear when it is set.
const AWAITED: u8 = 1;
const SET: u8 = 2;

#[derive(Default)]
pub(crate) struct Event {
    state: AtomicU8,
    listeners: Mutex<Listeners>,
}

#[derive(Default)]
struct Listeners {
    /// Apart from the rest, since most listeners leave before another comes.
    newest: Option<(ListenerKey, Listener)>,
    older: BTreeMap<ListenerKey, Listener>,
    next_key: u64,
}

impl Listeners {
    #[inline]
    fn add(&mut self, listener: Listener) -> ListenerKey {
        let key = ListenerKey(self.next_key);
        self.next_key += 1;
        if let Some((key, listener)) = self.newest.replace((key, listener)) {
            self.older.insert(key, listener);
        }
        key
    }

    #[inline]
    fn remove(&mut self, key: ListenerKey) -> Option<Listener> {
        let newest = self.newest.take_if(|(newest, _)| *newest == key);
        newest.map(|(_, listener)| listener).or_else(|| self.older.remove(&key))
    }

    fn take_newest(&mut self) -> Option<Listener> {
        self.newest.take().or_else(|| self.older.pop_last()).map(|(_, listener)| listener)
    }

    fn take_oldest_first(&mut self) -> impl Iterator<Item = Listener> + use<> {
        mem::take(&mut self.older)
            .into_iter()
            .chain(self.newest.take())
            .map(|(_, listener)| listener)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ListenerKey(u64);

pub(crate) enum Listener {
    Wake(Waker),
    Call(Box<dyn FnOnce() + Send>),
}

impl Listener {
    pub(crate) fn notify(self) {
        // A callback may set another event, and so on without limit.
        stack::ensure(|| {
            contain(|| match self {
                Self::Wake(waker) => waker.wake(),
                Self::Call(callback) => callback(),
            });
        });
    }
}

impl Event {
    pub(crate) fn already_set() -> Arc<Self> {
        Arc::new(Self { state: AtomicU8::new(SET), ..Self::default() })
    }

    #[inline]
    pub(crate) fn is_set(&self) -> bool {
        self.state.load(Acquire) == SET
    }

    /// Sets the flag, and returns whether the caller must notify the listeners. That is so only
    /// for the first caller, and only if [`Self::mark_awaited`] was called before.
    #[must_use]
    pub(crate) fn set(&self) -> bool {
        self.state.swap(SET, Release) == AWAITED
    }

    /// Records that there is a listener, and returns false if the flag is set already. The caller
    /// adds its listener under a lock that the setter takes to notify. So either this sees the flag,
    /// or the setter sees that listener.
    pub(crate) fn mark_awaited(&self) -> bool {
        let state = self.state.load(Acquire);
        let mark = || self.state.compare_exchange(UNSET, AWAITED, Relaxed, Acquire);
        state == AWAITED || (state == UNSET && mark() != Err(SET))
    }

    /// Sets the flag, and notifies the listeners, oldest first.
    pub(crate) fn set_and_notify(&self) {
        if self.set() {
            let listeners = self.listeners.lock().take_oldest_first();
            listeners.for_each(Listener::notify);
        }
    }

    /// Takes the newest listener, leaving the rest to be removed by whatever it does.
    pub(crate) fn take_newest_listener(&self) -> Option<Listener> {
        self.listeners.lock().take_newest()
    }

    /// Adds a listener, or gives it back if the flag is set.
    fn try_listen(&self, listener: Listener) -> Result<ListenerKey, Listener> {
        let mut listeners = self.listeners.lock();
        if self.mark_awaited() { Ok(listeners.add(listener)) } else { Err(listener) }
    }

    /// Has `callback` called once the flag is set, which may be at once.
    pub(crate) fn on_set(&self, callback: impl FnOnce() + Send + 'static) -> Option<ListenerKey> {
        self.try_listen(Listener::Call(Box::new(callback))).map_err(Listener::notify).ok()
    }

    /// Replaces the listener at `key`, if there is one, with `waker`.
    fn poll(&self, key: &mut Option<ListenerKey>, waker: &Waker) -> Poll<()> {
        key.take().into_iter().for_each(|stale| self.remove(stale));
        if !self.is_set() {
            *key = self.try_listen(Listener::Wake(waker.clone())).ok();
        }
        if key.is_some() { Poll::Pending } else { Poll::Ready(()) }
    }

    pub(crate) fn remove(&self, key: ListenerKey) {
        let removed = self.listeners.lock().remove(key);
        drop(removed);
    }
}

impl AsRef<Self> for Event {
    fn as_ref(&self) -> &Self {
        self
    }
}

/// Waits for the event in an `S`.
pub(crate) struct Wait<S: AsRef<Event>> {
    source: Arc<S>,
    key: Option<ListenerKey>,
}

impl<S: AsRef<Event>> Wait<S> {
    pub(crate) fn new(source: Arc<S>) -> Self {
        Self { source, key: None }
    }

    pub(crate) fn source(&self) -> &Arc<S> {
        &self.source
    }

    /// The source, and a closure that polls the wait, so that a caller can use both at once.
    #[inline]
    pub(crate) fn split(&mut self) -> (&Arc<S>, impl FnOnce(&mut Context<'_>) -> Poll<()>) {
        let Self { source, key } = self;
        let source = &*source;
        (source, |cx| S::as_ref(source).poll(key, cx.waker()))
    }
}

impl<S: AsRef<Event>> Future for Wait<S> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.split().1(cx)
    }
}

impl<S: AsRef<Event>> Drop for Wait<S> {
    fn drop(&mut self) {
        self.key.into_iter().for_each(|key| S::as_ref(&self.source).remove(key));
    }
}
