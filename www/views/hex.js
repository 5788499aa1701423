// The hex view's scrolling, pointer and keys. Only the rows in sight exist.

import { define, h, measure } from "www/lib/dom.js";
import { address, clamp, hex } from "www/lib/format.js";
import { reactive } from "www/lib/reactive.js";
import { offsetOf, shownCells } from "www/model/cells.js";
import {
  afterJump,
  columnInFocus,
  expectsCursor,
  extendSelection,
  selectBytes,
  selectedColumn,
} from "www/model/selection.js";
import { canRun, isOffline, state } from "www/model/state.js";
import { toggleSelected } from "www/model/what-if.js";
import { hexHeading, hexRows } from "www/views/hex-rows.js";

/** As in hex.css: a row's height, and the width of a pane's gaps in characters. */
const [ROW, GAP_CHARS] = [20, 3.5];
/** The width of a byte's two digits and the space around them, in characters. */
const [TIGHT, ROOMY] = [2.7, 3.3];
/** The scroll bar and the margins around the two panes. */
const SPARE_WIDTH = 56;
/** Browsers limit an element's height, so past this one pixel of scrolling stands for several. */
const MAX_HEIGHT = 4_000_000;

/** What a screen reader is told of the byte at the cursor. */
function spoken() {
  const cell = selectedColumn() === null ? undefined : shownCells()(state.cursor);
  const byte = (/** @type {number | null} */ value) => (value === null ? "none" : hex(value));
  return (
    cell &&
    `${address(offsetOf(cell))}: seed ${byte(cell.seed)}, result ${byte(cell.result)}. ${cell.standing ?? ""}`
  );
}

define("uf-hex", (host, effect) => {
  const box = measure(host);
  const view = reactive({
    charWidth: 7.2,
    scroller: /** @type {HTMLElement | null} */ (null),
  });
  /** Where this code last put the scroll bar, so that the event which follows can be ignored. */
  let ownScroll = 0;
  let wheelRest = 0;
  /** What the scroll bar was last placed for. @type {unknown[]} */
  let placedFor = [];

  function layout() {
    const columns = state.overview?.columns ?? 0;
    // With a zero in front, an offset cannot be taken for a decimal one.
    const digits = Math.max(6, hex(columns).length + 1);
    const paneChars = (box.width - SPARE_WIDTH) / view.charWidth / 2 - digits - GAP_CHARS;
    // Each byte also takes one character as text.
    const perRow = [32, 16].find((count) => count * (TIGHT + 1) <= paneChars) ?? 8;
    const byteChars = clamp(paneChars / perRow - 1, TIGHT, ROOMY);
    const rows = Math.ceil(columns / perRow);
    const wholeRows = Math.max(1, Math.floor(box.height / ROW) - 1);
    const lastTop = Math.max(0, rows - wholeRows);
    const topRow = Math.min(Math.floor(state.top / perRow), lastTop);
    return {
      columns,
      digits,
      perRow,
      byteChars,
      wholeRows,
      lastTop,
      topRow,
      rowPixels: Math.min(ROW, MAX_HEIGHT / rows),
    };
  }

  /** @param {number} row */
  function scrollToRow(row) {
    const { perRow, lastTop } = layout();
    state.top = clamp(row, 0, lastTop) * perRow;
  }

  effect(() => {
    const { perRow, wholeRows, topRow, rowPixels } = layout();
    if (state.span !== perRow * wholeRows) {
      // The cursor stays in sight when the view shrinks.
      if (selectedColumn() !== null && columnInFocus() === state.cursor) state.reveal ??= state.cursor;
      state.span = perRow * wholeRows;
    }
    // The scroll bar is placed only when its inputs change. Otherwise a redraw would undo a scroll whose
    // event has yet to arrive.
    const { scroller } = view;
    const place = [scroller, topRow, rowPixels, box.height];
    if (place.every((part, at) => part === placedFor[at])) return;
    placedFor = place;
    // This waits until the spacer has been drawn with its new height.
    queueMicrotask(() => {
      if (!scroller || Math.round(scroller.scrollTop / rowPixels) === topRow) return;
      scroller.scrollTop = topRow * rowPixels;
      ownScroll = scroller.scrollTop;
    });
  });

  effect(() => {
    if (state.reveal === null || box.height === 0) return;
    const { perRow, wholeRows, topRow } = layout();
    const row = Math.floor(state.reveal / perRow);
    state.reveal = null;
    if (row < topRow - 1 || row > topRow + wholeRows) scrollToRow(row - Math.floor(wholeRows / 3));
    else scrollToRow(clamp(topRow, row - wholeRows + 1, row));
  });

  effect(() => {
    if (state.summoned?.view === "hex") host.scrollIntoView({ block: "nearest" });
  });

  function onscroll() {
    const { scrollTop = 0, scrollHeight = 0, clientHeight = 0 } = view.scroller ?? {};
    if (scrollTop === ownScroll) return;
    ownScroll = -1;
    const { rowPixels, lastTop } = layout();
    scrollToRow(scrollTop + clientHeight >= scrollHeight - 1 ? lastTop : Math.round(scrollTop / rowPixels));
  }

  /** @param {WheelEvent} event */
  function onwheel(event) {
    const { rowPixels, topRow } = layout();
    if (rowPixels === ROW || event.ctrlKey) return;
    event.preventDefault();
    wheelRest += event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY / ROW : event.deltaY;
    scrollToRow(topRow + Math.trunc(wheelRest));
    wheelRest %= 1;
  }

  /** @param {PointerEvent} event */
  function point({ target, type, buttons, shiftKey }) {
    const column = target instanceof HTMLElement ? target.dataset.column : undefined;
    if (column === undefined || buttons !== 1) return;
    (shiftKey || type !== "pointerdown" ? extendSelection : selectBytes)(Number(column));
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const { perRow, wholeRows, columns, topRow } = layout();
    const hasCursor = expectsCursor();
    const page = perRow * wholeRows;
    /** @type {Record<string, number | undefined>} */
    const steps = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -perRow,
      ArrowDown: perRow,
      PageUp: -page,
      PageDown: page,
      Home: -columns,
      End: columns,
    };
    const { key } = event;
    const step = steps[key];
    const mayEdit = hasCursor && canRun();
    if (event.altKey || event.metaKey || (event.ctrlKey && !step)) return;
    if (step) {
      const column = () => (hasCursor || Math.abs(step) === columns ? state.cursor + step : topRow * perRow);
      afterJump(() => (event.shiftKey ? extendSelection : selectBytes)(column()));
    } else if (mayEdit && key === " ") afterJump(toggleSelected);
    else return;
    event.preventDefault();
  }

  /** @param {HTMLElement} scroller */
  function mounted(scroller) {
    const context = /** @type {CanvasRenderingContext2D} */ (
      document.createElement("canvas").getContext("2d")
    );
    const { fontSize, fontFamily } = getComputedStyle(scroller);
    context.font = `${fontSize} ${fontFamily}`;
    Object.assign(view, { scroller, charWidth: context.measureText("0").width });
  }

  return () => {
    const shape = layout();
    const { perRow, digits, topRow, wholeRows, lastTop, rowPixels } = shape;
    const isMissing = isOffline() && state.window && !shownCells()(topRow * perRow);
    return [
      h(
        "div.hex",
        {
          id: "hex",
          tabindex: 0,
          role: "application",
          "aria-label": "Hex view of the seed and the result. Arrow keys select bytes.",
          style: { "--per-row": perRow, "--digits": digits, "--byte-chars": shape.byteChars },
          ...{ mounted, onscroll, onwheel, onkeydown, onpointerdown: point, onpointerover: point },
        },
        h("div.rows", null, hexHeading(shape), hexRows(shape, topRow, wholeRows + 1, state.halfTyped)),
        h("div", { style: { height: `${lastTop * rowPixels}px` } }),
      ),
      isMissing && h("p.missing", null, "The report carries only the bytes around each survivor."),
      h("span.spoken", { "aria-live": "polite" }, spoken()),
    ];
  };
});
