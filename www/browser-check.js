// Says so if the browser is too old for the page. It is no module and uses no new syntax, so that any
// browser runs it. docs/page.md names the same versions.

(function () {
  const isNewEnough =
    window.CSS &&
    CSS.supports("color", "light-dark(red, red)") &&
    CSS.supports("selector(:has(a))") &&
    "popover" in HTMLElement.prototype &&
    "groupBy" in Map;
  const isReport = document.getElementById("bundle") !== null;
  if (isNewEnough && (isReport || "WebAssembly" in window)) return;

  function add(parent, tag, text) {
    const element = parent.appendChild(document.createElement(tag));
    element.textContent = text;
    return element;
  }
  // Without this element the page does not start, and the link keeps its token for another browser.
  document.body.removeChild(document.querySelector("uf-app"));
  const notice = add(document.body, "div", "");
  notice.className = "notice";
  notice.setAttribute("role", "alert");
  add(notice, "h1", isNewEnough ? "WebAssembly is switched off." : "This browser is too old for unflip.");
  add(
    notice,
    "p",
    "The page needs Firefox 125, Chrome or Edge 123, Safari 17.5, or a later one. " +
      (isReport
        ? "Here is the report's summary."
        : "Open this address in such a browser, with WebAssembly, or use `unflip minimize`, which needs none."),
  );
  if (isReport) add(notice, "pre", document.querySelector("meta[name=description]").content);
})();
