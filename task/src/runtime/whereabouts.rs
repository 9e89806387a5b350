//! Which job a future was polled in, as far as the nodes beneath that future can tell.

use std::ptr;
use std::sync::Arc;

use super::job::Node;
use super::site;

#[derive(Default)]
pub(crate) enum Whereabouts {
    #[default]
    NoJob,
    /// A job with no node, and so with none beneath it.
    BareJob,
    Under(Arc<Node>),
}

impl Whereabouts {
    pub(crate) fn here() -> Self {
        site::with_current(|site| match site {
            None => Self::NoJob,
            Some(site) if site.job.existing_node().is_none() => Self::BareJob,
            Some(site) => Self::Under(site.job.shared_node()),
        })
    }

    pub(crate) fn is_here(&self) -> bool {
        site::with_current(|site| match (self, site.map(|site| site.job.existing_node())) {
            (Self::NoJob, None) | (Self::BareJob, Some(None)) => true,
            (Self::Under(node), Some(Some(current))) => ptr::eq(&**node, current),
            _ => false,
        })
    }
}
