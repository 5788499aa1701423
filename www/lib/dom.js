// Views describe their elements, and `patch` makes the document agree. Strings only ever become
// text nodes and attribute values, so nothing from a file, a target or a person is parsed as markup.

import { effect, reactive } from "www/lib/reactive.js";

/** @typedef {Record<string, any>} Props */
/** @typedef {{ tag: string, props: Props, children: Child[], lazy?: { from: string, draw: () => Child } }} Shape */
/** @typedef {Shape | string | number | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */

const SVG = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Node, Shape>} */
const drawn = new WeakMap();
/** Each element's children, by their places. @type {WeakMap<Element, Map<string, ChildNode>>} */
const placed = new WeakMap();

/**
 * Describes an element. In `props`, `on…` are handlers, `style` is an object, `key` tells a row from
 * the others of its list wherever it moves, `mounted` is called with a new element, `value` is what a
 * control must show and `defaultValue` what it starts with, and the rest are attributes.
 * @param {string} selector A tag and its classes, such as `button.primary`.
 * @param {Props | null} [props]
 * @param {Child[]} children
 * @returns {Shape}
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  if (props?.class) classes.push(props.class);
  return { tag, props: { ...props, class: classes.join(" ") || null }, children };
}

/**
 * Gives an element children that are drawn again only when `from` has changed.
 * @param {Shape} shape
 * @param {unknown} from All that `draw` depends on. It is compared as JSON.
 * @param {() => Child} draw
 * @returns {Shape}
 */
export const lazily = (shape, from, draw) => ({ ...shape, lazy: { from: JSON.stringify(from), draw } });

/**
 * Elements that stay are kept, along with their focus, scroll position and typed text.
 * @param {Element} parent
 * @param {Child} content
 */
export function patch(parent, content) {
  const before = placed.get(parent) ?? new Map();
  /** @type {Map<string, ChildNode>} */
  const now = new Map();
  /** A child's place is its list and its key, or else its index. @param {Child} child @param {string} list */
  function place(child, list, index = 0) {
    const own = `${list}/${index}`;
    if (Array.isArray(child)) return child.forEach((item, index) => place(item, own, index));
    if (!child && child !== 0) return;
    const key = typeof child === "object" ? child.props.key : undefined;
    const at = key === undefined || now.has(`${list}#${key}`) ? own : `${list}#${key}`;
    const node = before.get(at);
    now.set(at, typeof child === "object" ? drawElement(parent, node, child) : drawText(node, `${child}`));
  }
  place(content, "");
  placed.set(parent, now);

  // Removing comes first, so that what stays need not move, which would take its focus.
  for (const [at, node] of before) if (now.get(at) !== node) node.remove();
  let next = parent.firstChild;
  for (const node of now.values()) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {ChildNode | undefined} current @param {string} text */
function drawText(current, text) {
  if (!(current instanceof Text)) return new Text(text);
  if (current.data !== text) current.data = text;
  return current;
}

/** @param {Element} parent @param {ChildNode | undefined} current @param {Shape} shape */
function drawElement(parent, current, shape) {
  const { tag, props, lazy } = shape;
  const before = current && drawn.get(current);
  const stays = before?.tag === tag;
  const element = /** @type {HTMLElement} */ (stays ? current : create(parent, tag));
  const isCurrent = stays && lazy && lazy.from === before.lazy?.from;
  // A custom element draws its own content.
  if (!isCurrent && !tag.includes("-")) patch(element, lazy ? lazy.draw() : shape.children);
  const old = stays ? before.props : {};
  for (const name in { ...old, ...props }) {
    if (isDue(element, name, old[name], props[name])) setProp(element, name, props[name]);
  }
  drawn.set(element, shape);
  if (!stays && props.mounted) queueMicrotask(() => props.mounted(element));
  return element;
}

/** Whether a prop must be set. @param {HTMLElement} element @param {string} name @param {any} old @param {any} wanted */
function isDue(element, name, old, wanted) {
  if (name === "style") return JSON.stringify(old) !== JSON.stringify(wanted);
  // The user may have changed these since they were drawn.
  if (name === "checked" || name === "indeterminate") return true;
  if (name !== "value") return old !== wanted;
  const { type, value } = /** @type {HTMLInputElement} */ (element);
  const isBeingTyped = type === "text" && element === document.activeElement && value !== old;
  return old === undefined || (!isBeingTyped && `${value}` !== `${wanted}`);
}

/** @param {Element} parent @param {string} tag */
function create(parent, tag) {
  const isSvg = tag === "svg" || parent.namespaceURI === SVG;
  return isSvg ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

/** @param {HTMLElement} element @param {string} name @param {any} value */
function setProp(element, name, value) {
  if (name === "key" || name === "mounted") return;
  if (name.startsWith("on")) {
    Reflect.set(element, name, value ?? null);
  } else if (["value", "defaultValue", "checked", "indeterminate"].includes(name)) {
    Reflect.set(element, name, value ?? "");
  } else if (name === "style") {
    element.style.cssText = "";
    for (const property in value) element.style.setProperty(property, value[property]);
  } else if (value === null || value === undefined || (value === false && !name.startsWith("aria-"))) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
  }
}

/**
 * Defines a custom element. `setUp` runs once for each, and returns the function that draws it.
 * It is given an `effect` that ends when the element leaves the document.
 * @param {string} tag
 * @param {(host: HTMLElement, effect: (action: () => void) => void) => () => Child} setUp
 */
export function define(tag, setUp) {
  class View extends HTMLElement {
    /** @type {(() => void)[]} */
    #stops = [];

    connectedCallback() {
      const ownEffect = (/** @type {() => void} */ action) => this.#stops.push(effect(action));
      const draw = setUp(this, ownEffect);
      ownEffect(() => patch(this, draw()));
    }

    disconnectedCallback() {
      this.#stops.splice(0).forEach((stop) => stop());
    }
  }
  customElements.define(tag, View);
}

/**
 * The element's size, as state to draw from.
 * @param {Element} element
 */
export function measure(element) {
  const size = reactive({ width: 0, height: 0 });
  new ResizeObserver(([{ contentRect }]) => {
    Object.assign(size, { width: contentRect.width, height: contentRect.height });
  }).observe(element);
  return size;
}

/**
 * Brings an element into sight in its own `.scroller`, and unlike `scrollIntoView` leaves the page where it is.
 * @param {Element | null} element
 */
export function scrollWithin(element) {
  const scroller = element?.closest(".scroller");
  if (!element || !scroller) return;
  const [inner, outer] = [element.getBoundingClientRect(), scroller.getBoundingClientRect()];
  const top = outer.top + parseFloat(getComputedStyle(scroller).scrollPaddingTop);
  scroller.scrollTop += Math.min(inner.top - top, Math.max(0, inner.bottom - outer.bottom));
}

/**
 * A `submit` handler that passes on the form's text fields by name.
 * @param {(fields: Record<string, string>, form: HTMLFormElement) => void} act
 */
export function submitted(act) {
  return (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (event.target);
    const fields = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
    act(Object.fromEntries(fields), form);
  };
}

/**
 * An `input` or `change` handler that passes on the control's value.
 * @param {(value: string) => void} act
 */
export function withValue(act) {
  return (/** @type {Event} */ event) => act(/** @type {HTMLInputElement} */ (event.target).value);
}
