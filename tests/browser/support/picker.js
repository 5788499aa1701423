/** Picks from lists by Park and Miller's generator, whose first values follow a small seed too closely. */
export function picker(seed) {
  let last = seed + 1;
  const pick = (items) =>
    items[Math.floor(((last = (last * 48271) % 2147483647) / 2147483647) * items.length)];
  for (let round = 0; round < 5; round++) pick([]);
  return pick;
}
