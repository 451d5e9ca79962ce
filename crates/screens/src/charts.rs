//! A figure, with its recent past as a line.

use crate::parts::{group, text};
use pulsarscope_protocol::screen::{Block, Layout, TextStyle, Unit};
use pulsarscope_survey::Sample;

pub fn figure(
    label: &str,
    now: String,
    samples: &[Sample],
    value: fn(&Sample) -> f64,
    unit: Unit,
) -> Block {
    let mut blocks = vec![text(label, TextStyle::Quiet), text(now, TextStyle::Big)];
    match samples {
        [_, _, ..] => {
            let series = samples.iter().map(|sample| (sample.at, value(sample))).collect();
            blocks.push(Block::Chart { label: label.to_owned(), unit, series });
        }
        [only] if only.at == 0 => {}
        _ => blocks.extend([
            text("", TextStyle::ChartSpace),
            text("The line begins with the brokers' next report.", TextStyle::Caption),
        ]),
    }
    group(Layout::Measure, blocks)
}

/// The figure is the last sample's.
pub fn latest(label: &str, samples: &[Sample], value: fn(&Sample) -> f64, unit: Unit) -> Block {
    figure(
        label,
        samples.last().map_or_else(|| "—".to_owned(), |last| unit.show(value(last))),
        samples,
        value,
        unit,
    )
}
