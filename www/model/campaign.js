// A campaign's list, which the runner keeps fresh, and who is on which of its bugs.

import { state } from "www/model/state.js";

/** @import { Listing } from "../wire.js" */

/** Whether this person may see a whole campaign. */
export const inCampaign = () => Boolean(state.welcome?.campaign);

/** The id of a row's bug, which stays when a better session comes, or else of its session. @param {Listing} row */
export const keyOf = ({ id, bucket }) => bucket?.id ?? id;

/** @param {Listing[]} changed */
export function takeChanges(changed) {
  const rows = [...(state.sessions ?? []), ...changed];
  state.sessions = [...new Map(rows.map((row) => [keyOf(row), row])).values()];
}

export const colleagues = () => state.present.filter(({ id }) => id !== state.welcome?.person);

/** The row of the bug with this id. @param {string | null} id */
export const rowOf = (id) => state.sessions?.find(({ bucket }) => bucket?.id === id);
