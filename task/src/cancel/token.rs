//! Cancellation tokens.

use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::{fmt, iter, mem};

use slab::Slab;

use crate::children::shrink_if_empty;
use crate::event::{Event, Listener, ListenerKey, Wait};
use crate::sync::Mutex;

/// A one-way signal that any thread can fire, for
/// [`with_cancellation`](crate::TaskExt::with_cancellation).
///
/// Clones are the same token. Dropping a token does not fire it, and does not cut its children off
/// from its parent.
///
/// ```
/// use cotask::{CancellationToken, Cancelled, TaskExt, blocking_wait};
///
/// let shutdown = CancellationToken::new();
/// let request = std::future::pending::<()>().with_cancellation(shutdown.child());
/// std::thread::spawn(move || shutdown.cancel());
/// assert_eq!(blocking_wait(request), Err(Cancelled));
/// ```
#[derive(Clone, Default)]
pub struct CancellationToken(Arc<Token>);

#[derive(Default)]
struct Token {
    fired: Event,
    children: Mutex<Slab<Weak<Token>>>,
    /// The parent, and this token's key among its children.
    parent: Option<(Arc<Token>, usize)>,
}

impl CancellationToken {
    /// A token that has not fired.
    pub fn new() -> Self {
        Self::default()
    }

    /// A token that fires when this one does, and can also be fired alone.
    #[must_use]
    pub fn child(&self) -> Self {
        let mut children = self.0.children.lock();
        if !self.0.fired.mark_awaited() {
            return self.clone();
        }
        let entry = children.vacant_entry();
        let parent = Some((self.0.clone(), entry.key()));
        let child = Arc::new(Token { fired: Event::default(), children: Mutex::default(), parent });
        entry.insert(Arc::downgrade(&child));
        Self(child)
    }

    /// Fires this token and its descendants. Their callbacks run here, once all have been flagged.
    pub fn cancel(&self) {
        let (mut unvisited, mut fired) = (Vec::new(), Vec::new());
        if self.0.fire(&mut unvisited) {
            while let Some(token) = unvisited.pop() {
                if token.fire(&mut unvisited) {
                    fired.push(token);
                }
            }
            for token in iter::once(&self.0).chain(&fired) {
                iter::from_fn(|| token.fired.take_newest_listener()).for_each(Listener::notify);
            }
        }
    }

    /// Whether it has fired.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.0.fired.is_set()
    }

    /// Waits until it fires.
    pub fn cancelled(&self) -> Cancellation {
        Cancellation::new(self.clone())
    }

    /// Has `callback` called when the token fires, on the thread that fires it, or at once if it
    /// has.
    ///
    /// The newest callback runs first. A panic in one goes to the
    /// [failure hook](crate::set_failure_hook).
    pub fn on_cancel(&self, callback: impl FnOnce() + Send + 'static) -> CancelCallback {
        CancelCallback { key: self.0.fired.on_set(callback), token: self.clone() }
    }
}

impl Token {
    /// Sets the flag, and adds the children to `unvisited`. Returns whether the caller is the
    /// first, and there may be children or listeners.
    fn fire(&self, unvisited: &mut Vec<Arc<Self>>) -> bool {
        let is_awaited = self.fired.set();
        if is_awaited {
            let children = mem::take(&mut *self.children.lock());
            unvisited.extend(children.into_iter().filter_map(|(_, child)| child.upgrade()));
        }
        is_awaited
    }
}

impl AsRef<Event> for Token {
    fn as_ref(&self) -> &Event {
        &self.fired
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        // A loop, since this may be the last of a long line of tokens.
        let mut link = self.parent.take();
        while let Some((parent, key)) = link {
            // Whoever fires a token takes all its children.
            if !parent.fired.is_set() {
                let mut children = parent.children.lock();
                children.try_remove(key);
                shrink_if_empty(&mut children);
            }
            link = Arc::into_inner(parent).and_then(|mut parent| parent.parent.take());
        }
    }
}

impl fmt::Debug for CancellationToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CancellationToken").field("is_cancelled", &self.is_cancelled()).finish()
    }
}

/// A callback from [`CancellationToken::on_cancel`].
///
/// Dropping it removes the callback if that has not begun, and never waits for one that has.
#[derive(Debug)]
#[must_use = "dropping this removes the callback"]
pub struct CancelCallback {
    token: CancellationToken,
    key: Option<ListenerKey>,
}

impl Drop for CancelCallback {
    fn drop(&mut self) {
        if let Some(key) = self.key {
            self.token.0.fired.remove(key);
        }
    }
}

/// The future of [`CancellationToken::cancelled`]. Dropping it does nothing to the token.
#[must_use = "futures do nothing unless awaited"]
pub struct Cancellation(Wait<Token>);

impl Cancellation {
    #[inline]
    pub(super) fn new(token: CancellationToken) -> Self {
        Self(Wait::new(token.0))
    }

    #[inline]
    pub(super) fn has_come(&self) -> bool {
        self.0.source().fired.is_set()
    }
}

impl Future for Cancellation {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        Pin::new(&mut self.0).poll(cx)
    }
}

opaque_debug! { Cancellation; }
