// A campaign's list, which the runner keeps fresh, and who is on which of its buckets.

import { state } from "www/model/state.js";

/** @import { Listing } from "../wire.js" */

/** Whether this person may see a whole campaign. */
export const inCampaign = () => Boolean(state.welcome?.campaign);

/** What tells a row from the others, also when a better session replaces its own. @param {Listing} row */
export const keyOf = ({ id, bucket, bug }) => `${bucket?.id ?? id} ${bug?.number ?? ""}`;

/** @param {Listing[]} changed */
export function takeChanges(changed) {
  const rows = [...(state.sessions ?? []), ...changed];
  state.sessions = [...new Map(rows.map((row) => [keyOf(row), row])).values()];
}

export const colleagues = () => state.present.filter(({ id }) => id !== state.welcome?.person);

/** The rows of the bucket with this id. @param {string | null | undefined} id */
export const rowsOf = (id) => (id ? (state.sessions ?? []).filter(({ bucket }) => bucket?.id === id) : []);

/** The rows of the bucket that this person is in. */
export const ownRows = () => rowsOf(state.present.find(({ id }) => id === state.welcome?.person)?.bucket);
