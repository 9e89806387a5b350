//! `#[task]` on the methods of traits.

use std::borrow::Cow;
use std::sync::Arc;

use cotask::{ScopedTask, Task, blocking_wait, task};

trait Shape: Send + Sync {
    #[task]
    async fn area(&self, scale: &u32) -> u32;

    #[task]
    async fn name(&self, _language: &str) -> &str {
        "shape"
    }

    #[task]
    async fn into_area(self: Arc<Self>) -> u32 {
        self.area(&1).await
    }
}

struct Square(u32);

impl Shape for Square {
    #[task]
    async fn area(&self, scale: &u32) -> u32 {
        self.0 * self.0 * scale
    }

    #[task]
    async fn name(&self, _: &str) -> &str {
        "square"
    }
}

struct Group<'a>(Vec<&'a dyn Shape>);

impl Shape for Group<'_> {
    #[task]
    async fn area(&self, scale: &u32) -> u32 {
        let mut area = 0;
        for shape in &self.0 {
            area += shape.area(scale).await;
        }
        area
    }
}

#[test]
fn a_trait_stays_dyn_compatible() {
    let inner = Group(vec![&Square(1), &Square(2)]);
    let outer: &dyn Shape = &Group(vec![&inner, &Square(3)]);
    assert_eq!(blocking_wait(outer.area(&10)), 140);
}

#[test]
fn a_default_body_runs_unless_it_is_overridden() {
    assert_eq!(blocking_wait(Group(vec![]).name("en")), "shape");
    let square: Arc<dyn Shape> = Arc::new(Square(3));
    assert_eq!(blocking_wait(square.name("en")), "square");
    let task: Task<u32> = square.into_area();
    assert_eq!(blocking_wait(task), 9);
}

#[test]
fn an_impl_may_be_written_by_hand() {
    struct Point;

    impl Shape for Point {
        fn area<'a>(&'a self, _: &'a u32) -> ScopedTask<'a, u32> {
            Task::ready(0).into()
        }
    }

    assert_eq!(blocking_wait(Group(vec![&Point, &Square(2)]).area(&1)), 4);
}

#[test]
fn an_impl_may_spell_out_the_types_that_its_trait_leaves_open() {
    trait Store<Key>: Sized {
        type Value;

        #[task]
        async fn open(path: &str, first: Self::Value) -> Self;
        #[task]
        async fn put(&mut self, key: Key, value: Self::Value, other: Self);
        #[task]
        async fn map<T>(&self, f: impl Fn(&Self::Value) -> T) -> Vec<T>;
    }

    impl Store<usize> for Vec<char> {
        type Value = char;

        #[task]
        async fn open(path: &str, first: char) -> Vec<char> {
            std::iter::once(first).chain(path.chars()).collect()
        }
        #[task]
        async fn put(&mut self, key: usize, value: char, mut other: Vec<char>) {
            self.insert(key, value);
            self.append(&mut other);
        }
        #[task]
        async fn map<T>(&self, f: impl Fn(&char) -> T) -> Vec<T> {
            self.iter().map(f).collect()
        }
    }

    let mut store = blocking_wait(Vec::open("c", 'a'));
    blocking_wait(store.put(1, 'b', vec!['d']));
    assert_eq!(blocking_wait(store.map(char::to_ascii_uppercase)), ['A', 'B', 'C', 'D']);
}

#[test]
fn scoped_lets_an_impl_borrow_where_its_trait_is_generic() {
    trait Handler<Request> {
        #[task(scoped)]
        async fn handle(&self, request: Request) -> usize;
    }
    struct Length;
    struct Doubled<H>(H);

    impl<'a> Handler<&'a str> for Length {
        #[task(scoped)]
        async fn handle(&self, request: &'a str) -> usize {
            request.len()
        }
    }

    impl<Request: Send, H: Handler<Request> + Sync> Handler<Request> for Doubled<H> {
        #[task(scoped)]
        async fn handle(&self, request: Request) -> usize {
            2 * self.0.handle(request).await
        }
    }

    assert_eq!(blocking_wait(Doubled(Length).handle(&String::from("abc"))), 6);
}

#[test]
fn a_scoped_impl_may_elide_the_lifetime_of_what_it_borrows() {
    trait Lookup<Key> {
        #[task(scoped)]
        async fn measure(key: Key) -> usize;
        #[task(scoped)]
        async fn remove(&mut self, key: Key) -> bool;
        #[task(scoped)]
        async fn get(&self, key: Key) -> &str;
    }
    macro_rules! look_up_by {
        ($([$($generics:tt)*] $key:ty, |$name:ident| $length:expr;)*) => {$(
            impl<$($generics)*> Lookup<$key> for String {
                #[task(scoped)]
                async fn measure($name: $key) -> usize {
                    $length
                }
                #[task(scoped)]
                async fn remove(&mut self, $name: $key) -> bool {
                    self.drain(..$length).count() > 0
                }
                #[task(scoped)]
                async fn get(&self, $name: $key) -> &str {
                    &self[..$length]
                }
            }
        )*};
    }
    look_up_by! {
        [] usize, |key| key;
        [] &str, |key| key.len();
        [] &mut [&str], |key| key.len();
        [] Option<&str>, |key| key.map_or(0, str::len);
        [] (&str, &str), |key| key.0.len() + key.1.len();
        ['a] &'a u8, |key| usize::from(*key);
        ['a] Cow<'a, str>, |key| key.len();
    }

    let (mut text, key) = (String::from("abcdef"), String::from("x"));
    assert!(blocking_wait(Lookup::remove(&mut text, key.as_str())));
    let found = blocking_wait(Lookup::get(&text, Some(String::from("xy").as_str())));
    assert_eq!(found, "bc");
    assert_eq!(blocking_wait(String::measure((&*key, &*key))), 2);
}
