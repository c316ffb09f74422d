//! Pictures made of characters.

use std::fmt::Display;

use atumpan_tensor::Tensor;

use crate::Result;

/// Starts a part of a lesson.
pub fn heading(title: &str) {
    println!("\n── {title} {}\n", "─".repeat(76usize.saturating_sub(title.chars().count())));
}

/// A bar of up to 40 characters, for a share from 0 to 1.
pub fn bar(share: f64) -> String {
    let eighths = (share.clamp(0.0, 1.0) * 320.0).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// Prints a matrix of numbers from 0 to 1 as shades, with a label for each row and column. Exactly 0 is blank.
pub fn draw(
    matrix: &Tensor,
    rows: impl IntoIterator<Item: Display>,
    columns: impl IntoIterator<Item: Display>,
) -> Result {
    let columns = Vec::from_iter(columns.into_iter().map(|label| label.to_string()));
    let width = columns.iter().map(|label| label.chars().count() + 1).max().unwrap_or(0).max(2);
    println!(
        "{:>10} {}",
        "",
        String::from_iter(columns.iter().map(|label| format!("{label:<width$}"))).trim_end()
    );
    let shade = |&value: &f32| match (value * 4.0).round() as usize {
        _ if value == 0.0 => " ".repeat(width),
        0 => format!("{:<width$}", "·"),
        level => ["░", "▒", "▓", "█"][level.min(4) - 1].repeat(width),
    };
    for (label, row) in rows.into_iter().zip(matrix.to_vec::<f32>()?.chunks(matrix.size(1))) {
        println!("{:>10} {}", label.to_string(), String::from_iter(row.iter().map(shade)).trim_end());
    }
    Ok(())
}
