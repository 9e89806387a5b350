//! A `TaskContext` as a value, apart from any task.

use cotask::TaskContext;

#[test]
fn minus_removes_one_type_and_keeps_the_others() {
    let both = TaskContext::new().with(1_u8).with("kept");
    let rest = both.minus::<u8>();
    assert_eq!((rest.get::<u8>(), rest.get::<&str>()), (None, Some("kept".into())));
    assert_eq!(both.get::<u8>(), Some(1.into()));
    assert!(rest.minus::<&str>().is_empty());
}
