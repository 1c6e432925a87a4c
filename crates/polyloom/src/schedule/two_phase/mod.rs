//! Verdoolaege's two-phase method: linear parts for regularity, then translations for locality.
