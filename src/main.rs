//! The pulsarscope console.

mod backend;
mod components;
#[cfg(feature = "sim")]
mod demo;
mod job;
mod links;
mod live;
mod pages;
mod shell;
mod state;

fn main() {
    console_error_panic_hook::set_once();
    leptos::mount::mount_to_body(shell::Shell);
}
