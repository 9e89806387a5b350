//! Cancellation tokens.

use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::{fmt, iter, mem};

use slab::Slab;

use crate::handles::CancelOnDrop;
use crate::notify::event::{Event, Listener, ListenerKey, Wait};
use crate::notify::tree::{flag_then_notify, shrink_if_empty};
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
pub struct CancellationToken(pub(super) Arc<Token>);

#[derive(Default)]
pub(super) struct Token {
    fired: Event,
    family: Mutex<Family>,
}

#[derive(Default)]
struct Family {
    parent: Option<ParentLink>,
    children: Slab<Weak<Token>>,
}

/// A parent, and a token's key among its children.
struct ParentLink(Arc<Token>, usize);

impl CancellationToken {
    /// A token that has not fired.
    pub fn new() -> Self {
        Self::default()
    }

    /// A token that fires when this one does, and can also be fired alone.
    #[must_use]
    pub fn child(&self) -> Self {
        let mut family = self.0.family.lock();
        if !self.0.fired.mark_awaited() {
            return self.clone();
        }
        let entry = family.children.vacant_entry();
        let parent = Some(ParentLink(self.0.clone(), entry.key()));
        let own_family = Mutex::new(Family { parent, children: Slab::new() });
        let child = Arc::new(Token { fired: Event::default(), family: own_family });
        entry.insert(Arc::downgrade(&child));
        let unreachable = family.parent.take_if(|link| link.is_only_way_to_parent());
        drop(family);
        if let Some(link) = unreachable {
            self.0.skip_ancestors(link);
        }
        Self(child)
    }

    /// Fires this token and its descendants. Their callbacks run here, once all have been flagged.
    pub fn cancel(&self) {
        flag_then_notify(&self.0, Token::fire, |token| {
            iter::from_fn(|| token.fired.take_newest_listener()).for_each(Listener::notify);
        });
    }

    /// A guard that fires this token when it is dropped, by a return, a panic or a cancellation.
    ///
    /// ```
    /// use cotask::CancellationToken;
    ///
    /// let token = CancellationToken::new();
    /// drop(token.clone().cancel_on_drop());
    /// assert!(token.is_cancelled());
    /// ```
    pub fn cancel_on_drop(self) -> CancelOnDrop<Self> {
        CancelOnDrop::new(self, Self::cancel)
    }

    /// Whether it has fired.
    #[inline]
    #[must_use]
    pub fn is_cancelled(&self) -> bool {
        self.0.fired.is_set()
    }

    /// Waits until it fires.
    pub fn cancelled(&self) -> Cancellation {
        Cancellation(Wait::new(self.0.clone()))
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
    /// Sets the flag, and adds the children to `unvisited`. Gives the token back if the caller is
    /// the first, and there may be listeners.
    fn fire(self: &Arc<Self>, unvisited: &mut Vec<Arc<Self>>) -> Option<Arc<Self>> {
        self.fired.set().then(|| {
            let children = mem::take(&mut self.family.lock().children);
            unvisited.extend(children.into_iter().filter_map(|(_, child)| child.upgrade()));
            self.clone()
        })
    }

    /// Moves up past the ancestors that nothing else refers to. They can only pass a cancellation
    /// on, and `token = token.child()` in a loop would otherwise keep them all.
    #[cold]
    fn skip_ancestors(self: &Arc<Self>, mut link: ParentLink) {
        while link.is_only_way_to_parent() {
            let above = link.0.family.lock().parent.as_ref().map(|above| above.0.clone());
            let Some(above) = above else { break };
            let mut family = above.family.lock();
            // If that ancestor has fired, the cancellation will reach us through the old link.
            if !above.fired.mark_awaited() {
                break;
            }
            let key = family.children.insert(Arc::downgrade(self));
            drop(family);
            link = ParentLink(above, key);
        }
        self.family.lock().parent = Some(link);
    }
}

impl ParentLink {
    fn is_only_way_to_parent(&self) -> bool {
        Arc::strong_count(&self.0) == 1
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
        let mut link = self.family.get_mut().parent.take();
        while let Some(ParentLink(parent, key)) = link {
            // Whoever fires a token takes all its children.
            if !parent.fired.is_set() {
                let children = &mut parent.family.lock().children;
                children.try_remove(key);
                shrink_if_empty(children);
            }
            link = Arc::into_inner(parent).and_then(|mut it| it.family.get_mut().parent.take());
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

impl Future for Cancellation {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        Pin::new(&mut self.0).poll(cx)
    }
}

opaque_debug! { Cancellation; }
