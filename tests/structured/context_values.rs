//! The values in a `TaskContext`: adding, removing, naming and dropping them.

use std::any::Any;
use std::cell::Cell;
use std::sync::{Arc, mpsc};
use std::thread;

use cotask::{Interceptor, TaskContext, TaskExt, blocking_wait};

use crate::support::scaled;
use crate::support::tally::Tally;

/// Its `Arc` counts the values that are alive.
struct Keyed<const KEY: usize>(Arc<u32>);

/// What can be done with one type of value.
struct Key {
    with: fn(&TaskContext, Arc<u32>) -> TaskContext,
    minus: fn(&TaskContext) -> TaskContext,
    get: fn(&TaskContext) -> Option<u32>,
    read: fn() -> Option<u32>,
    is: fn(&(dyn Any + Send + Sync)) -> bool,
}

const fn key<const KEY: usize>() -> Key {
    Key {
        with: |context, value| context.with(Keyed::<KEY>(value)),
        minus: TaskContext::minus::<Keyed<KEY>>,
        get: |context| context.get::<Keyed<KEY>>().map(|value| *value.0),
        read: || TaskContext::read(|value: &Keyed<KEY>| *value.0),
        is: |value| value.is::<Keyed<KEY>>(),
    }
}

macro_rules! keys {
    ($($key:literal)+) => { &[$(key::<$key>()),+] };
}

const KEYS: &[Key] = keys!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);

/// A context, and the keys and values that it should hold, oldest first.
#[derive(Clone, Default)]
struct Modelled(TaskContext, Vec<(usize, u32)>);

impl Modelled {
    fn entries_without(&self, is_gone: impl Fn(usize) -> bool) -> Vec<(usize, u32)> {
        self.1.iter().copied().filter(|&(key, _)| !is_gone(key)).collect()
    }

    fn check(&self) {
        let Self(context, entries) = self;
        let order = context.fold(Vec::new(), |mut order, value| {
            order.extend(KEYS.iter().position(|key| (key.is)(value)));
            order
        });
        assert_eq!(order, Vec::from_iter(entries.iter().map(|&(key, _)| key)));
        let look_up = async {
            for (index, key) in KEYS.iter().enumerate() {
                let expected = entries.iter().find(|entry| entry.0 == index).map(|entry| entry.1);
                assert_eq!(
                    ((key.get)(&TaskContext::current()), (key.read)()),
                    (expected, expected)
                );
            }
        };
        blocking_wait(look_up.with_context(context.clone()));
    }
}

#[test]
fn random_edits_agree_with_a_plain_list_and_free_every_value() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut contexts, mut values) = (vec![Modelled::default(); 6], Vec::new());
    for step in 0..scaled(5_000) as u32 {
        let [base, other] = [(); 2].map(|()| &contexts[random.usize(..contexts.len())]);
        let index = random.usize(..KEYS.len());
        let mut rest = base.entries_without(|key| key == index);
        let edited = match random.u8(..8) {
            0..3 => {
                let value = Arc::new(step);
                values.push(Arc::downgrade(&value));
                rest.push((index, step));
                Modelled((KEYS[index].with)(&base.0, value), rest)
            }
            3..6 => Modelled((KEYS[index].minus)(&base.0), rest),
            6 => {
                let kept = base.entries_without(|key| other.1.iter().any(|entry| entry.0 == key));
                Modelled(base.0.plus(&other.0), [kept, other.1.clone()].concat())
            }
            _ => Modelled::default(),
        };
        edited.check();
        contexts[random.usize(..6)] = edited;
    }
    let mut held = Vec::from_iter(contexts.iter().flat_map(|it| it.1.iter().map(|entry| entry.1)));
    held.sort_unstable();
    held.dedup();
    let alive = Vec::from_iter(values.iter().filter_map(|value| Some(*value.upgrade()?)));
    assert_eq!(alive, held);
}

#[test]
fn copies_of_the_current_context_keep_its_values_for_just_as_long_as_they_last() {
    let value = Arc::new(7);
    let copy = async {
        drop([(); 3].map(|()| TaskContext::current()));
        let sent = TaskContext::current();
        thread::spawn(move || drop(sent)).join().unwrap();
        let kept = TaskContext::current();
        // Made in one context and dropped in another, and the other way round.
        drop(async { TaskContext::current() }.with_value(0_u8).await);
        let outer = TaskContext::current();
        async { drop(outer) }.with_value(0_u8).await;
        kept
    };
    let kept = blocking_wait(copy.with_value(Keyed::<0>(value.clone())));
    assert_eq!(((KEYS[0].get)(&kept), Arc::strong_count(&value)), (Some(7), 2));
    drop(kept);
    assert_eq!(Arc::strong_count(&value), 1);
}

#[test]
fn minus_removes_one_type_and_keeps_the_others() {
    let both = TaskContext::new().with(1_u8).with("kept");
    let rest = both.minus::<u8>();
    assert_eq!((rest.get::<u8>(), rest.get::<&str>()), (None, Some("kept".into())));
    assert_eq!(both.get::<u8>(), Some(1.into()));
    assert!(!rest.is_empty() && rest.minus::<&str>().is_empty());
}

#[test]
fn its_debug_form_names_the_types_that_it_holds() {
    assert_eq!(format!("{:?}", TaskContext::new().with(1_u8)), r#"{"u8"}"#);
}

#[test]
fn an_interceptor_is_entered_when_it_is_added_beneath_other_values() {
    struct Counting(Tally);

    impl Interceptor for Counting {
        fn enter(&self) {
            self.0.bump();
        }

        fn exit(&self) {}
    }

    let entries = Tally::default();
    let context = TaskContext::new().with_interceptor(Counting(entries.clone()));
    let inner = async { entries.get() }.with_context(context);
    assert_eq!(blocking_wait(inner.with_value(0_u8)), 1);
}

#[test]
fn a_reader_may_run_tasks_in_other_contexts() {
    /// What is seen before, inside and after a child that is run by a reader, at each level.
    fn seen_by_readers(levels: u8) -> Vec<u8> {
        let current = || *TaskContext::current().get::<u8>().unwrap();
        let read = TaskContext::read(|&level: &u8| {
            let mut seen = vec![current()];
            if level < levels {
                seen.extend(blocking_wait(async { seen_by_readers(levels) }.with_value(level + 1)));
            }
            [seen, vec![current(), level]].concat()
        });
        read.unwrap()
    }

    let seen = blocking_wait(async { seen_by_readers(2) }.with_value(0_u8));
    assert_eq!(seen, [0, 1, 2, 2, 2, 1, 1, 0, 0]);
    assert!(TaskContext::current().is_empty());
}

#[test]
fn a_thread_locals_destructor_may_run_a_task_with_a_context() {
    struct AtExit(mpsc::Sender<Option<u8>>);

    impl Drop for AtExit {
        fn drop(&mut self) {
            self.0.send(read_own_value()).unwrap();
        }
    }

    fn read_own_value() -> Option<u8> {
        blocking_wait(async { TaskContext::read(|value: &u8| *value) }.with_value(7_u8))
    }

    thread_local! {
        static AT_EXIT: Cell<Option<AtExit>> = const { Cell::new(None) };
    }
    let (sender, seen) = mpsc::channel();
    let exit = move || {
        // Registered before the library's thread-locals, so it is destroyed after them.
        AT_EXIT.set(Some(AtExit(sender)));
        read_own_value()
    };
    assert_eq!(thread::spawn(exit).join().unwrap(), Some(7));
    assert_eq!(seen.recv(), Ok(Some(7)));
}
