// A random walk over all that a team does to a campaign, checked against the planted mistakes.
// WALK_ROUNDS makes it longer, and WALK_SEED makes it another.

import { ACTIONS, begin } from "./support/campaign-actions.js";
import { expectTruth } from "./support/campaign-checks.js";
import { picker } from "./support/picker.js";
import { test } from "./support/test.js";

const ROUNDS = Number(process.env.WALK_ROUNDS ?? 1);
const SEED = Number(process.env.WALK_SEED ?? 1);

test("each name, status, note and verdict is on its own mistake after every step", async ({
  workshop,
  visit,
}) => {
  test.setTimeout(600_000 * ROUNDS);
  const walk = await begin(workshop, visit, picker(SEED));
  const taken = [];
  for (let round = 0; round < ROUNDS; round++) {
    // A round takes each action once, in any order that is possible.
    const left = new Set(Object.keys(ACTIONS));
    const possible = () => [...left].filter((name) => ACTIONS[name].when?.(walk) ?? true);
    while (possible().length > 0) {
      const name = walk.pick(possible());
      left.delete(name);
      taken.push(name);
      try {
        await ACTIONS[name].act(walk, `text ${taken.length}`);
        await expectTruth(walk);
      } catch (cause) {
        throw new Error(`with WALK_SEED=${SEED}, after ${taken.join("; ")}`, { cause });
      }
    }
  }
});
