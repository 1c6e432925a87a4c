//! The arrays in which no caller can see what a call leaves, and in which versions may thus differ.

use crate::front::interface::{Function, Interface};
use crate::report::document::RegionReport;
use std::collections::HashSet;

#[derive(Default)]
pub struct Dead<'a> {
    pub parameters: HashSet<&'a str>,
    pub globals: HashSet<&'a str>,
}

/// What is dead after a call of `function`, by the reports of the `regions`.
pub fn after<'a>(
    function: &Function,
    interface: &Interface,
    regions: &[&'a RegionReport],
) -> Dead<'a> {
    let (reached, mut dead) = (reached(function, interface), Dead::default());
    for region in regions {
        let Some(owner) = interface.functions.iter().find(|it| it.name == region.function) else {
            continue;
        };
        for name in region.dead.iter().map(String::as_str) {
            if !owner.mentions.contains(name) {
                dead.parameters.extend((owner.name == function.name).then_some(name));
            // An array that the user calls dead after one function may be the result of another.
            } else if reached.contains(&*owner.name) || !reached.contains(name) {
                dead.globals.insert(name);
            }
        }
    }
    dead
}

/// The words of the `function`, and of all those that it may call by name.
fn reached<'a>(function: &'a Function, interface: &'a Interface) -> HashSet<&'a str> {
    let (mut words, mut pending) = (HashSet::new(), vec![function]);
    while let Some(next) = pending.pop() {
        for word in next.mentions.iter().filter(|word| words.insert(word.as_str())) {
            pending.extend(interface.functions.iter().find(|callee| callee.name == *word));
        }
    }
    words
}
