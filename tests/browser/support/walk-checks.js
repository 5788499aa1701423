// What must hold after each step of the random walk. The journal is read here without unflip's help.

import { readFileSync } from "node:fs";
import { GUEST, expected, situationOn } from "./situations.js";
import { expect } from "./test.js";
import { FLAGS, LENGTH } from "./workshop.js";

const CUT_SHORT = ["interrupted", "max_runs", "max_time"];

/** Where the search stands. No later search improves on a finished one in the walk. */
export function searchIn(events) {
  let [label, result, reason, hasMoved, isSetBack] = ["Not started", null, null, false, false];
  for (const event of events) {
    if (event.type === "started") [label, isSetBack] = ["Searching", false];
    if (event.type === "stopped") reason = event.reason;
    if ((event.finding ?? event).type === "accepted") hasMoved = true;
    if (event.type === "confirmed") {
      isSetBack = result === "Finished" && CUT_SHORT.includes(reason);
      label = result = isSetBack || !CUT_SHORT.includes(reason) ? "Finished" : "Stopped early";
      hasMoved = false;
    }
    if (event.type === "failed") {
      isSetBack = result === "Finished" || (result !== null && !hasMoved);
      label = isSetBack ? result : "Failed";
    }
  }
  return { label, isSetBack };
}

export const confirmations = (events) => events.filter(({ type }) => type === "confirmed").length;

/** What people have written. */
function writingIn([header, ...events]) {
  const notes = new Map();
  for (const { type, id, note } of events) {
    if (type === "noted")
      notes.set(note.id, { role: note.author.id === "owner" ? "owner" : "guest", text: note.text });
    if (type === "note_deleted") notes.delete(id);
  }
  return {
    name: events.findLast(({ type }) => type === "renamed")?.name ?? header.crash_name,
    status: events.findLast(({ type }) => type === "marked")?.status ?? "new",
    notes: [...notes.values()],
  };
}

/** What record.c does with these bytes. */
export function verdictOf({ [LENGTH]: length, [FLAGS]: flags }) {
  if (flags & 4 && length > 64) return "Same crash";
  if ("1357;".includes(String.fromCharCode(length))) return "Another crash SIGILL in skip_reserved";
  return flags & 4 ? "Another crash SIGABRT in read_record" : "No crash exit 0";
}

const restOf = (page) =>
  page.evaluate(() => {
    const all = (selector, scope = document) => [...scope.querySelectorAll(selector)];
    const [name] = all(".session-name");
    return {
      name: name?.value ?? name?.textContent,
      status: all("select.status")[0]?.value,
      notes: all(".note").map((note) => ({
        text: note.querySelector(".text")?.textContent,
        isOwn: all("button", note).some((button) => button.textContent === "Edit"),
      })),
      unsent: all("uf-notes > form textarea")[0]?.value,
      isSetBack: all(".notices li").some((notice) => notice.textContent.includes("this result stands")),
      verdict:
        all(".verdict")[0]
          ?.textContent.replace(/record.c:\d+/, "")
          .trim() ?? null,
      boxes: all(".keep input").map((box) => box.checked),
      recomputes: all(".what-if input")[0]?.checked ?? true,
      reproduce: all("uf-crash .folds p code")[0]?.textContent,
      alerts: all(".banner, .toast.error").map((alert) => alert.textContent),
    };
  });

async function check({ workshop, owner, guest, meant }) {
  const events = workshop.events();
  const [{ name, status, notes }, search] = [writingIn(events), searchIn(events)];
  expect({ name, status, notes }).toEqual({ name: meant.name, status: meant.status, notes: meant.notes });
  if (search.label === "Finished" && meant.lostAt !== confirmations(events)) {
    const [out, seed] = ["results/out", "seed.rec"].map((file) => readFileSync(workshop.path(file)));
    expect(out.equals(Object.assign(seed, { [LENGTH]: 0xa0, [FLAGS]: 4 })), "the output").toBe(true);
  }
  const hasResult = ["Finished", "Stopped early"].includes(search.label);
  const reproduce = hasResult ? `${name.replace(".rec", "").replace(" ", "-")}.min.rec` : undefined;

  for (const { role, page, unsent } of [owner, guest]) {
    const whatIf = role === "owner" ? meant.whatIf : null;
    const situation = expected(meant.isPaused ? "Paused" : search.label, role === "guest" ? GUEST : {});
    expect(await situationOn(page), role).toEqual({ ...situation, ...(whatIf && { side: "What if" }) });
    const boxes = whatIf ? [whatIf[LENGTH] >= 0x80, (whatIf[FLAGS] & 4) > 0] : [true, true];
    expect(await restOf(page), role).toEqual({
      ...{ name, status, unsent, isSetBack: search.isSetBack, alerts: [], reproduce },
      recomputes: role === "guest" || meant.recomputes,
      notes: notes.map((note) => ({ text: note.text, isOwn: note.role === role })),
      verdict: whatIf && verdictOf(whatIf),
      boxes: role === "guest" ? [] : search.label === "Finished" ? boxes : expect.any(Array),
    });
  }
}

export const expectAgreement = (walk) =>
  expect(() => check(walk)).toPass({ intervals: [30], timeout: 60_000 });
