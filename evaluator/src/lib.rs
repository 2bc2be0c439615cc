//! Grading engines, oracles and replay over stored episodes.
