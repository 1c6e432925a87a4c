//! What was done to each region, as data and as text.
//!
//! `document` and `explanation` define the data, which is also the JSON format. The rest only shows
//! that data and decides nothing: `summary` in a few lines, `overview` and `account` as the short
//! and the long text of `explain`, and `page` as HTML. The user's text is shown through `source`, so
//! that it cannot drive a terminal.

pub mod account;
pub mod diagnostic;
pub mod document;
pub mod explanation;
pub mod overview;
pub mod page;
pub mod profile;
pub mod source;
pub mod summary;
pub mod tables;
