//! Pages in the browser: one server for every site, and the files that the sites share.

mod asset;
mod guard;
mod message;
mod server;
pub(crate) mod viewer;
pub(crate) mod workbench;

pub(crate) use asset::{Asset, assets};
pub(crate) use axum::http::{Method, StatusCode};
pub(crate) use message::{Reply, Request};
pub(crate) use server::{Server, Site};
