// The user's own sessions: all that are stored, or beside a campaign, those begun in the page.

import { define, h } from "www/lib/dom.js";
import { moment, number } from "www/lib/format.js";
import { inCampaign } from "www/model/campaign.js";
import { listView } from "www/model/list-view.js";
import { state } from "www/model/state.js";
import { COLUMNS, filters, table } from "www/views/list.js";

/** @type {import("./list.js").Column} */
const CREATED = {
  title: "Created",
  descends: true,
  key: ({ created }) => created,
  draw: ({ created }) => h("span.muted.nowrap", null, moment(created)),
};

const columns = [COLUMNS.name, COLUMNS.crash, COLUMNS.bits, COLUMNS.notes, COLUMNS.status, CREATED];

define("uf-sessions", () => {
  const view = listView("sessions");
  return () => {
    const rows = inCampaign() ? state.ownSessions : state.sessions;
    const isAlone = !state.welcome?.command && !inCampaign();
    if (!rows?.length) {
      const advice = ["Start one with ", h("code", null, "unflip open -- PROGRAM @@"), "."];
      return (
        isAlone &&
        rows &&
        h("div.notice", null, h("h1", null, "There are no sessions yet."), h("p", null, advice))
      );
    }
    return h(
      "section.sessions",
      null,
      h(
        "div.spread",
        null,
        h(isAlone ? "h1" : "h2", null, inCampaign() ? "Your own sessions" : "Sessions"),
        h("span.aside", null, number(rows.length), inCampaign() && ", outside the campaign"),
        filters(view),
      ),
      table({ rows, columns, usual: CREATED, view }),
    );
  };
});
