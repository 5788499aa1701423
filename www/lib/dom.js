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

/**
 * Describes an element. In `props`, `on…` are handlers, `style` is an object, a changed `key` makes
 * a new element, `mounted` is called with a new element, and the rest are attributes.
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
  let node = parent.firstChild;
  /** @param {Child} child */
  function place(child) {
    if (Array.isArray(child)) return child.forEach(place);
    const current = node;
    node = current?.nextSibling ?? null;
    if (child && typeof child === "object") placeElement(parent, current, child);
    else placeText(parent, current, child === 0 ? "0" : String(child || ""));
  }
  place(content);
  while (node) {
    const surplus = node;
    node = node.nextSibling;
    surplus.remove();
  }
}

/** @param {Element} parent @param {ChildNode | null} current @param {string} text */
function placeText(parent, current, text) {
  if (!current) parent.append(text);
  else if (!(current instanceof Text)) current.replaceWith(text);
  else if (current.data !== text) current.data = text;
}

/** @param {Element} parent @param {ChildNode | null} current @param {Shape} shape */
function placeElement(parent, current, shape) {
  const { tag, props, lazy } = shape;
  const before = current && drawn.get(current);
  const stays = before?.tag === tag && before.props.key === props.key;
  const element = /** @type {HTMLElement} */ (stays ? current : create(parent, tag));
  const isCurrent = stays && lazy && lazy.from === before.lazy?.from;
  // A custom element draws its own content.
  if (!isCurrent && !tag.includes("-")) patch(element, lazy ? lazy.draw() : shape.children);
  const old = stays ? before.props : {};
  for (const name in { ...old, ...props }) {
    const isSame =
      name === "style"
        ? JSON.stringify(old.style) === JSON.stringify(props.style)
        : old[name] === props[name];
    // The user may have changed a checkbox since it was drawn.
    if (!isSame || name === "checked") setProp(element, name, props[name]);
  }
  drawn.set(element, shape);
  if (stays) return;
  if (current) current.replaceWith(element);
  else parent.append(element);
  if (props.mounted) queueMicrotask(() => props.mounted(element));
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
  } else if (name === "value" || name === "checked") {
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
