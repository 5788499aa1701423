// A random walk over the page's actions. WALK_STEPS makes it longer, and WALK_SEED makes it another.

import { ACTIONS, begin } from "./support/walk-actions.js";
import { expectAgreement } from "./support/walk-checks.js";
import { picker } from "./support/picker.js";
import { test } from "./support/test.js";

const STEPS = Number(process.env.WALK_STEPS ?? 30);
const SEED = Number(process.env.WALK_SEED ?? 1);

test("the page and the journal agree after every step of a random walk", async ({ workshop, visit }) => {
  test.setTimeout(180_000 + 5_000 * STEPS);
  const walk = await begin(workshop, visit, picker(SEED));
  const taken = [];
  while (taken.length < STEPS) {
    const person = walk.pick([walk.owner, walk.owner, walk.guest]);
    const possible = Object.keys(ACTIONS).filter((name) => ACTIONS[name].when?.(walk, person) ?? true);
    // So that a short walk takes nearly every action.
    const untaken = possible.filter((name) => !taken.some((it) => it.endsWith(`: ${name}`)));
    const name = walk.pick(untaken.length > 0 ? untaken : possible);
    taken.push(`${person.role}: ${name}`);
    if (process.env.WALK_STEPS) console.log(taken.at(-1));
    try {
      await ACTIONS[name].act(walk, person, `text ${taken.length}`);
      await expectAgreement(walk);
    } catch (cause) {
      throw new Error(`with WALK_SEED=${SEED}, step ${taken.length}, after ${taken.slice(-8).join("; ")}`, {
        cause,
      });
    }
  }
});
