import assert from "node:assert/strict";
import { resolve } from "node:path";
import { after, test } from "node:test";
import { PHONE, close, drawn, press, report, saved, sweepSpec, workload } from "./browser.js";

after(close);

const recorded = resolve("../../experiments/recorded/demo.json");
const job = { name: "job", repeat: 4, h2d: "1 ms", kernel: "1 ms", d2h: "1 ms" };

/** The texts of charts that are too small to read, or that cross their picture's edge. */
function unreadableTexts(page) {
  return page.locator("figure.chart svg:visible text").evaluateAll((all) =>
    all
      .filter((text) => {
        const [own, picture] = [text, text.ownerSVGElement].map((each) => each.getBoundingClientRect());
        return own.width > 0 && (own.height < 11 || own.left < picture.left - 1 || own.right > picture.right + 1);
      })
      .map((text) => text.textContent),
  );
}

test("every kind of page fits a phone, and its charts can be read", async (t) => {
  for (const words of [
    ["demo"],
    ["compare", recorded],
    ["explain", recorded, "--all"],
    ["validate", "--recorded", resolve("../data/formats/validation-1.json")],
    ["rank", workload(job), "--policy", "in-order:streams=16,issue=breadth"],
    ["sweep", sweepSpec()],
    ["reproduce", "reorder"],
    ["learn", "11"],
  ]) {
    const page = await report(t, words, PHONE);
    if (words[0] === "learn") await page.getByLabel("Your guess").press("Enter");
    const overflowing = await page
      .locator("html, .stage:visible")
      .evaluateAll((all) => all.filter((each) => each.scrollWidth > 390).length);
    assert.equal(overflowing, 0, words[0]);
    assert.deepEqual(await unreadableTexts(page), [], words[0]);
  }
});

test("a saved timeline has its whole legend", async (t) => {
  const page = await report(t, ["simulate", "gen:layers:weights=50MiB"], PHONE);
  const { labels } = await saved(page, page.locator("figure.timelines"));
  const { width, height } = await page.locator("canvas").boundingBox();
  for (const words of ["on the critical path", "A colour is a task.", "fetched again", "evicted"]) {
    const { x, y } = labels.find(({ text }) => text === words);
    assert.ok(x + 5.5 * words.length < width && y < height, words);
  }
});

test("two fingers zoom a timeline, and one pans it", async (t) => {
  const page = await report(t, ["simulate", workload(job), "--machine", "ideal", "--policy", "serial"], PHONE);
  const canvas = page.locator("canvas");
  const touch = await page.context().newCDPSession(page);
  const swipe = async (...paths) => {
    await canvas.scrollIntoViewIfNeeded();
    const y = (await canvas.boundingBox()).y + 70;
    const at = (part) => paths.map(([from, to], id) => ({ x: from + part * (to - from), y, id }));
    await touch.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: at(0) });
    for (let step = 1; step <= 8; ++step)
      await touch.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: at(step / 8) });
    await touch.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
    await drawn(page);
    const { words } = await saved(page, page.locator("figure.timelines"));
    return words.filter((each) => /^[\d.]+ ms$/.test(each)).map(parseFloat);
  };
  const zoomed = await swipe([100, 100], [160, 340]);
  assert.ok(zoomed[0] <= 1 && zoomed.at(-1) <= 4, `${zoomed}`);
  const panned = await swipe([350, 80]);
  assert.ok(panned[0] >= 3, `${panned}`);
});

test("what is selected by key stays on the screen, with its description", async (t) => {
  const page = await report(t, ["simulate", "gen:cholesky:tiles=6,cpu=none", "--devices", "4"], PHONE);
  await page.locator("canvas").focus();
  for (const key of [...Array(40).fill("ArrowDown"), ...Array(40).fill("ArrowUp")]) {
    await page.keyboard.press(key);
    const [marker, status] = await Promise.all([".marker", ".status"].map((each) => page.locator(each).boundingBox()));
    assert.ok(marker.y >= 0 && marker.y + marker.height <= status.y && status.y + status.height <= 701);
  }
  assert.match(await press(page), /h2d/);
});
