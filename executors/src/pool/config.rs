//! How a pool's threads are set up.

type Hook = Box<dyn Fn() + Send + Sync>;

pub(super) struct Config {
    pub(super) name: String,
    pub(super) stack_size: Option<usize>,
    pub(super) on_start: Option<Hook>,
    pub(super) on_stop: Option<Hook>,
    #[cfg(feature = "tokio")]
    pub(super) tokio: Option<tokio::runtime::Handle>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            name: "cotask-cpu".into(),
            stack_size: None,
            on_start: None,
            on_stop: None,
            #[cfg(feature = "tokio")]
            tokio: None,
        }
    }
}
