//! Pieces that more than one page uses.

pub mod controls;
pub mod copy;
pub mod finder;
pub mod notices;
mod rows;
mod scroller;
pub mod table;
pub mod tags;
pub mod top_bar;
