// Where things are on a page.

import assert from "node:assert/strict";
import { until } from "./harness.mjs";

export const visible = (page, selector) => page.locator(selector).first().isVisible();

/** Finds and measures an element in one go, since the page may replace it at any time. */
const boxOf = (page, selector) =>
  until(`${selector} is there`, () =>
    page.evaluate((selector) => {
      const element = document.querySelector(selector);
      return (
        element && { ...element.getBoundingClientRect().toJSON(), fits: element.scrollWidth <= element.clientWidth }
      );
    }, selector),
  );

/** Playwright's own click waits for frames, which are slow here. */
export async function middleOf(page, selector) {
  const { x, y, width, height } = await boxOf(page, selector);
  return [x + width / 2, y + height / 2];
}

export async function assertApart(page, ...selectors) {
  const boxes = await Promise.all(selectors.map((selector) => boxOf(page, selector)));
  for (const [i, a] of boxes.entries()) {
    assert.ok(
      a.width > 0 && a.left >= 0 && a.right <= page.viewportSize().width,
      `${selectors[i]} is not on screen: ${JSON.stringify(a)}`,
    );
    for (const [j, b] of boxes.slice(0, i).entries()) {
      const apart = a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top;
      assert.ok(apart, `${selectors[i]} overlaps ${selectors[j]}`);
    }
  }
}

/** Fails if a text is cut off, or runs off the screen. */
export async function assertReadable(page, selector) {
  await assertApart(page, selector);
  const { fits } = await boxOf(page, selector);
  assert.ok(fits, `${selector} is cut off`);
}
