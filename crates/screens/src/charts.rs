//! A figure, with its recent past as a line.

use crate::parts::{group, text};
use pulsarscope_core::internal::units::age;
use pulsarscope_protocol::screen::Block;
use pulsarscope_survey::Sample;

/// The line's scale begins at 0, so that a small wobble looks small.
pub fn figure(
    label: &str,
    now: String,
    samples: &[Sample],
    value: fn(&Sample) -> f64,
    show: fn(f64) -> String,
) -> Block {
    let mut blocks = vec![text(label, "quiet"), text(now, "big")];
    let highest = samples.iter().map(value).fold(0.0, f64::max);
    match samples {
        [first, .., last] => {
            let span = last.at.saturating_sub(first.at).max(1);
            let point = |sample: &Sample| {
                format!(
                    "{},{}",
                    sample.at.saturating_sub(first.at) * 1000 / span,
                    1000 - (value(sample) / highest.max(1.0) * 950.0) as u32
                )
            };
            let caption = format!("The line covers {}, and peaks at {}", age(span), show(highest));
            blocks.push(Block::Chart {
                label: format!("{label}. {caption}"),
                points: samples.iter().map(point).collect::<Vec<_>>().join(" "),
            });
            blocks.push(text(caption, "quiet small"));
        }
        [only] if only.at == 0 => {}
        _ => blocks.extend([
            text("", "chart"),
            text("The line begins with the brokers' next report.", "quiet small"),
        ]),
    }
    group("card measure", blocks)
}

/// The figure is the last sample's.
pub fn latest(
    label: &str,
    samples: &[Sample],
    value: fn(&Sample) -> f64,
    show: fn(f64) -> String,
) -> Block {
    figure(
        label,
        samples.last().map_or_else(|| "—".to_owned(), |last| show(value(last))),
        samples,
        value,
        show,
    )
}
