//! Bytes in: files, archives, git, registries and the cache. Everything is handed on in memory.

mod archive;
mod bases;
mod bundle;
mod catalog;
mod catalog_image;
pub mod disk;
pub mod git;
pub mod input;
mod kustomize;
pub mod lines;
mod oci;
pub mod program;
pub mod rendered;
mod store;
mod stored;
mod tree;

pub use oci::Cache;
pub use store::{Session, Store};
