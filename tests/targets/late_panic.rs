//! A panic that unwinds, from an index that was stored unchecked in a hash table.
use std::collections::HashMap;

#[inline(never)]
fn register(slots: &mut HashMap<u8, usize>, input: &[u8]) {
    slots.insert(input[0], usize::from(input[1])); /* index */
}

fn main() {
    let input = std::fs::read(std::env::args().nth(1).unwrap()).unwrap();
    let mut slots = HashMap::from([(1, 1), (2, 2), (3, 3)]);
    register(&mut slots, &input);
    let counts = vec![0; 16];
    println!("{}", slots.values().map(|&slot| counts[slot]).sum::<u32>());
}
