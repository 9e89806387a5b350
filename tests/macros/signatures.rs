//! Which signatures `#[task]` accepts, and which task each one gets.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt::Display;
use std::marker::PhantomData;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use cotask::{ScopedTask, Task, blocking_wait, task};

fn owned<T: Send + 'static>(task: Task<T>) -> T {
    blocking_wait(task)
}

fn scoped<T: Send>(task: ScopedTask<'_, T>) -> T {
    blocking_wait(task)
}

#[test]
fn owned_and_static_arguments_give_a_task() {
    #[task]
    async fn greet(greeting: &'static str, name: String, mark: Cow<'static, str>) -> String {
        format!("{greeting}, {name}{mark}")
    }
    #[task]
    async fn nothing() {}

    assert_eq!(owned(greet("Hello", "you".into(), "!".into())), "Hello, you!");
    let () = owned(nothing());
}

#[test]
fn the_lifetimes_of_a_callback_are_not_borrows() {
    #[task]
    async fn apply(
        first: fn(&str) -> &str,
        second: impl Fn(&str) -> &str,
        third: Box<dyn for<'a> Fn(&'a str) -> &'a str + Send>,
    ) -> String {
        third(second(first(" -text- "))).to_owned()
    }

    let task = apply(str::trim, |text| &text[1..], Box::new(|text| &text[..4]));
    assert_eq!(owned(task), "text");
}

#[test]
fn any_visible_borrow_gives_a_scoped_task() {
    #[task]
    async fn total<'a>(
        plain: &str,
        named: &'a str,
        nested: Option<&str>,
        in_path: Cow<'_, str>,
        in_impl: impl Iterator<Item = &str>,
        in_object: Box<dyn Display + Send + '_>,
    ) -> (usize, &'a str) {
        let rest = [plain, nested.unwrap_or(""), &in_path, &in_object.to_string()].concat();
        (rest.len() + in_impl.count(), named)
    }

    let text = String::from("a b");
    let task = total(&text, &text, Some(&text), Cow::from(&text), text.split(' '), Box::new(&text));
    assert_eq!(scoped(task), (14, "a b"));
}

#[test]
fn a_lifetime_in_the_bounds_is_a_borrow() {
    #[task]
    async fn last<'a, I: Iterator<Item = &'a str>>(words: I) -> Option<&'a str> {
        words.last()
    }

    assert_eq!(scoped(last(String::from("a b").split(' '))), Some("b"));
}

#[test]
fn invariant_lifetimes_stay_apart() {
    #[task]
    async fn collect<'a>(text: &'a str, words: &mut Vec<&'a str>, other: Cell<&str>) -> usize {
        let Some((word, rest)) = text.split_once(' ') else {
            return other.get().len();
        };
        words.push(word);
        collect(rest, words, other).await
    }

    let (text, mut words) = (String::from("a b c"), Vec::new());
    assert_eq!(scoped(collect(&text, &mut words, Cell::new("four"))), 4);
    assert_eq!(words, ["a", "b"]);
}

#[test]
fn a_borrowing_function_can_be_passed_as_a_callback() {
    #[task]
    async fn common(left: &str, right: &str, limit: usize) -> usize {
        left.chars().zip(right.chars()).take(limit).take_while(|(a, b)| a == b).count()
    }
    fn call(callback: impl for<'a> Fn(&'a str, &'a str, usize) -> ScopedTask<'a, usize>) -> usize {
        scoped(callback(&String::from("task"), &String::from("tame"), 9))
    }

    assert_eq!(call(common), 2);
}

struct Words<'a>(&'a str);

impl<'a> Words<'a> {
    #[task]
    async fn new(text: &'a str) -> Self {
        Self(text)
    }

    #[task]
    async fn after(&self, prefix: &str) -> Option<&str> {
        self.0.strip_prefix(prefix)
    }

    #[task]
    async fn first(&mut self) -> &'a str {
        let (first, rest) = self.0.split_once(' ').unwrap_or((self.0, ""));
        self.0 = rest;
        first
    }

    #[task]
    async fn upper_case_len(&self, again: bool) -> usize {
        if again { Words(&self.0.to_uppercase()).upper_case_len(false).await } else { self.0.len() }
    }

    #[task]
    async fn pinned_len(self: Pin<&mut Self>) -> usize {
        self.0.len()
    }

    #[task(scoped)]
    async fn into_len(self) -> usize {
        self.0.len()
    }
}

#[test]
fn a_result_borrows_only_what_elision_says() {
    #[task]
    async fn trim(text: &str) -> Cow<'_, str> {
        text.trim().into()
    }

    let text = String::from("one two");
    let mut words = scoped(Words::new(&text));
    let rest = scoped(words.after(&String::from("one")));
    assert_eq!(scoped(trim(rest.unwrap())), "two");
    let both = (scoped(words.first()), scoped(words.first()));
    assert_eq!(both, ("one", "two"));
}

#[test]
fn a_method_recurses_on_a_shorter_lived_self() {
    assert_eq!(scoped(Words("ß").upper_case_len(true)), "SS".len());
}

#[test]
fn every_kind_of_receiver_works() {
    struct Counter<T>(T);

    impl<T: Copy + Send + Sync> Counter<T> {
        #[task]
        async fn replace(mut self, value: T) -> Self {
            self.0 = value;
            self
        }

        #[task]
        async fn boxed(self: Box<Self>) -> T {
            self.0
        }

        #[task]
        async fn shared(self: Arc<Self>) -> T {
            self.0
        }
    }

    assert_eq!(owned(Counter(1).replace(2)).0, 2);
    assert_eq!(owned(Box::new(Counter(3)).boxed()), 3);
    assert_eq!(owned(Arc::new(Counter(4)).shared()), 4);
    assert_eq!(scoped(Pin::new(&mut Words("five.")).pinned_len()), 5);
}

#[test]
fn scoped_admits_borrows_that_the_signature_hides() {
    struct Printer<T>(PhantomData<T>);

    impl<T: Display + Send> Printer<T> {
        #[task(scoped)]
        async fn print<U: Display>(outer: T, inner: Vec<U>, last: impl Display) -> String {
            format!("{outer}{}{last}", inner[0])
        }
    }
    #[task(scoped)]
    async fn constant() -> u8 {
        7
    }

    let text = String::from("ab");
    assert_eq!(scoped(Printer::print(&text, vec![&text], &text)), "ababab");
    assert_eq!(scoped(Words(&text).into_len()), 2);
    assert_eq!(scoped(constant()), 7);
}

#[test]
fn generics_get_the_bounds_that_they_are_certain_to_need() {
    #[task]
    async fn pair<A, B, const N: usize>(a: A, b: Option<[B; N]>) -> (A, Option<[B; N]>) {
        (a, b)
    }
    #[task]
    async fn parse<T: std::str::FromStr>(text: String) -> Option<T> {
        text.parse().ok()
    }
    #[task]
    async fn show<T>(items: &[T], tail: &(impl Display + ?Sized), mut emit: impl FnMut(String))
    where
        T: Display,
    {
        items.iter().for_each(|item| emit(format!("{item}{tail}")));
    }

    assert_eq!(owned(pair('a', Some([1, 2]))), ('a', Some([1, 2])));
    assert_eq!(owned(parse::<u8>("7".into())), Some(7));
    let mut lines = Vec::new();
    scoped(show(&[1, 2], "!", |line| lines.push(line)));
    assert_eq!(lines, ["1!", "2!"]);
}

#[test]
fn generics_get_no_bound_that_they_may_not_need() {
    #[task]
    async fn take<T: Default + Send>(slot: &Mutex<T>) -> T {
        std::mem::take(&mut slot.lock().unwrap())
    }
    #[task]
    async fn size<T>() -> usize {
        size_of::<T>()
    }

    assert_eq!(scoped(take(&Mutex::new(Cell::new(1)))).get(), 1);
    assert_eq!(owned(size::<Rc<u8>>()), size_of::<usize>());
}

#[test]
fn a_type_that_is_only_returned_may_borrow() {
    #[task]
    async fn defaults<T: Default>(count: usize) -> Vec<T> {
        let mut items = if count > 1 { defaults(count - 1).await } else { Vec::new() };
        items.push(T::default());
        items
    }

    let text = String::from("a");
    let mut words: Vec<&str> = blocking_wait(defaults(2));
    words.push(&text);
    assert_eq!(words, ["", "", "a"]);
}

#[test]
fn a_reference_that_the_body_does_not_use_need_not_be_send() {
    struct Observer<T>(PhantomData<fn(T)>);

    impl<T> Observer<T> {
        #[task]
        async fn notice(&self, _: &T, _named: &mut T, _: *const T, _: PhantomData<T>) {}
    }
    #[task]
    async fn ignore<A, B, C>(_: &A, _b: Option<&mut B>, _c: &impl Sized, _: &[C]) {}

    let (shared, mut unique) = (Rc::new(1), Rc::new(2));
    scoped(Observer(PhantomData).notice(&shared, &mut unique, &raw const shared, PhantomData));
    scoped(ignore(&shared, Some(&mut unique), &shared, &[&shared]));
}

#[test]
fn the_lifetime_that_async_recursion_declares_may_be_used() {
    #[task]
    async fn in_type(text: Option<&'async_recursion str>) -> usize {
        text.map_or(0, str::len)
    }
    #[task]
    async fn in_bounds<'a>(text: Cow<'a, str>, more: impl AsRef<str> + 'async_recursion) -> usize
    where
        'a: 'async_recursion,
    {
        in_type(Some(&text)).await + more.as_ref().len()
    }

    let text = String::from("ab");
    assert_eq!(scoped(in_bounds(Cow::from(&text), &text)), 4);
}

#[test]
fn the_result_may_be_an_impl_trait() {
    #[task]
    async fn up_to(end: u32) -> Result<impl Iterator<Item = u32>, String> {
        Ok(0..end.checked_add(1).ok_or("too far")?)
    }
    #[task]
    async fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(' ')
    }

    assert_eq!(owned(up_to(3)).unwrap().sum::<u32>(), 6);
    assert_eq!(scoped(words(&String::from("a b"))).last(), Some("b"));
}

#[test]
fn a_declarative_macro_may_write_the_function() {
    macro_rules! define {
        ($visibility:vis $name:ident($argument:ident: $ty:ty) $body:block) => {
            #[task]
            $visibility async fn $name($argument: $ty, extra: usize) -> usize {
                let length = $body;
                length + Task::ready(extra).await
            }
        };
    }
    define!(pub(crate) length(extra: &str) { Task::ready(extra.len()).await });

    assert_eq!(scoped(length(&String::from("abc"), 1)), 4);
}
