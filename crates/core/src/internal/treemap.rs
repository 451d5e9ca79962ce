//! A squarified treemap layout.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

/// Divides `area` in proportion to positive `weights`, in their order. Heaviest first gives the
/// squarest tiles.
pub fn layout(weights: &[f64], area: Rect) -> Vec<Rect> {
    let scale = area.width * area.height / weights.iter().sum::<f64>();
    let sizes: Vec<f64> = weights.iter().map(|weight| weight * scale).collect();
    let mut tiles = Vec::with_capacity(sizes.len());
    let mut free = area;
    let mut rest = sizes.as_slice();
    while !rest.is_empty() {
        let side = free.width.min(free.height).max(f64::EPSILON);
        let (row, later) = rest.split_at(best_row_length(rest, side));
        let thickness = row.iter().sum::<f64>() / side;
        let upright = free.width >= free.height;
        let mut offset = 0.0;
        for size in row {
            let length = size / thickness;
            tiles.push(match upright {
                true => Rect { y: free.y + offset, width: thickness, height: length, ..free },
                false => Rect { x: free.x + offset, width: length, height: thickness, ..free },
            });
            offset += length;
        }
        free = match upright {
            true => Rect { x: free.x + thickness, width: free.width - thickness, ..free },
            false => Rect { y: free.y + thickness, height: free.height - thickness, ..free },
        };
        rest = later;
    }
    tiles
}

/// A row grows for as long as that makes its least square tile squarer.
fn best_row_length(sizes: &[f64], side: f64) -> usize {
    let (mut sum, mut smallest, mut largest) = (0.0, f64::INFINITY, 0.0_f64);
    let mut best = f64::INFINITY;
    for (index, &size) in sizes.iter().enumerate() {
        (sum, smallest, largest) = (sum + size, smallest.min(size), largest.max(size));
        let square = (sum / side).powi(2);
        let worst = (largest / square).max(square / smallest);
        if index > 0 && worst > best {
            return index;
        }
        best = worst;
    }
    sizes.len()
}
