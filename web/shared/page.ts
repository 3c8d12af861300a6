/** Finds an element that the page is known to have. */
export function byId<T extends HTMLElement>(id: string, type: new () => T): T {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} called ${id}`);
  return found;
}

/** Makes an element. Strings become text nodes, so that nothing a player wrote is read as HTML. */
export function make(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** Makes an element's children like the given ones. It keeps what it can, so that focus and clicks are not lost. */
export function update(parent: Element, children: (Node | string)[]): void {
  for (const [i, child] of children.entries()) {
    const [was, now] = [parent.childNodes[i], typeof child === "string" ? new Text(child) : child];
    if (!was) {
      parent.append(now);
    } else if (was instanceof Element && now instanceof Element && was.tagName === now.tagName) {
      for (const name of was.getAttributeNames()) if (!now.hasAttribute(name)) was.removeAttribute(name);
      // A page's policy lets a script set a style, but not the attribute.
      for (const { name, value } of now.attributes) {
        if (name === "style" && was instanceof HTMLElement) was.style.cssText = value;
        else was.setAttribute(name, value);
      }
      update(was, [...now.childNodes]);
    } else if (!was.isEqualNode(now)) {
      was.replaceWith(now);
    }
  }
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

export function say(id: string, text: string): void {
  byId(id, HTMLElement).textContent = text;
}

/** Clears a canvas and fits it to its box. The pen draws in CSS pixels. */
export function freshPen(canvas: HTMLCanvasElement): CanvasRenderingContext2D {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  if (!pen) throw new Error("this browser has no 2D canvas");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

export const clamp = (value: number, least: number, most: number) => Math.min(Math.max(value, least), most);

export const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));
