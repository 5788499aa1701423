// State that knows who has read it, and runs them again when it changes.

/** @typedef {{ run: () => void, sources: Set<Set<Effect>> }} Effect */

/** @type {Effect | null} */
let reader = null;
/** @type {Set<Effect>} */
const stale = new Set();

function flush() {
  for (const effect of stale) {
    stale.delete(effect);
    try {
      effect.run();
    } catch (error) {
      reportError(error);
    }
  }
}

/**
 * Only the object's own fields are watched: replace a value rather than changing it in place.
 * @template {object} T
 * @param {T} fields
 * @returns {T}
 */
export function reactive(fields) {
  /** @type {Map<PropertyKey, Set<Effect>>} */
  const readers = new Map(Object.keys(fields).map((key) => [key, new Set()]));
  return new Proxy(fields, {
    get(target, key) {
      const effects = readers.get(key);
      if (reader && effects) reader.sources.add(effects.add(reader));
      return Reflect.get(target, key);
    },
    set(target, key, value) {
      if (Reflect.get(target, key) === value) return true;
      if (stale.size === 0) queueMicrotask(flush);
      readers.get(key)?.forEach((effect) => stale.add(effect));
      return Reflect.set(target, key, value);
    },
  });
}

/**
 * Runs `action` now, and again whenever something that it has read changes.
 * @param {() => void} action
 * @returns {() => void} Ends the effect.
 */
export function effect(action) {
  const forget = () => {
    self.sources.forEach((effects) => effects.delete(self));
    self.sources.clear();
    stale.delete(self);
  };
  /** @type {Effect} */
  const self = {
    sources: new Set(),
    run() {
      forget();
      const outer = reader;
      reader = self;
      try {
        action();
      } finally {
        reader = outer;
      }
    },
  };
  self.run();
  return forget;
}

/**
 * Calls `act` whenever `describe` gives another value than null: one call at a time, `pause`
 * milliseconds apart, and only for the latest value.
 * @template T
 * @param {() => T | null} describe Its values are compared as JSON.
 * @param {(wanted: T) => unknown} act
 * @param {number} pause
 */
export function whenChanged(describe, act, pause) {
  /** @type {T | null} */
  let wanted = null;
  /** @type {string | null} */
  let done = null;
  let busy = false;
  async function catchUp() {
    if (busy) return;
    busy = true;
    try {
      while (wanted !== null && JSON.stringify(wanted) !== done) {
        done = JSON.stringify(wanted);
        await act(wanted);
        await new Promise((resolve) => setTimeout(resolve, pause));
      }
    } finally {
      busy = false;
    }
  }
  effect(() => {
    wanted = describe();
    if (wanted === null) done = null;
    queueMicrotask(catchUp);
  });
}
