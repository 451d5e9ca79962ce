//! The pulsarscope console.

mod backend;
mod components;
#[cfg(feature = "sim")]
mod in_page;
mod live;
mod pacing;
mod pages;
mod screen;
mod shell;
mod state;
mod zone;

use pulsarscope_protocol::screen::links;

fn main() {
    console_error_panic_hook::set_once();
    leptos::mount::mount_to_body(shell::Shell);
}
