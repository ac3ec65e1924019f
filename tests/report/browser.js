// Makes reports with the program, and opens them in headless Chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const folder = mkdtempSync(join(tmpdir(), "dovetail-"));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"],
});

export async function close() {
  await browser.close();
  rmSync(folder, { recursive: true });
}

export function dovetail(...words) {
  return execFileSync(process.env.DOVETAIL, words, { cwd: folder, encoding: "utf8", maxBuffer: 1 << 30 });
}

export function workload(...tasks) {
  writeFileSync(join(folder, "w.json"), JSON.stringify({ tasks }));
  return "w.json";
}

export function sweepSpec() {
  const policies = ["reorder", { policy: "priority", streams: [2, 4] }];
  const spec = { workloads: [{ generate: "mix", tasks: [2, 4, 8] }], policies, seeds: 2 };
  writeFileSync(join(folder, "s.json"), JSON.stringify(spec));
  return "s.json";
}

/** The test fails if the page throws, opens a dialog, complains, or asks for anything but itself. */
export async function report(test, words, options = {}) {
  dovetail(...words, "--report", "page.html", "--force");
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, offline: true, ...options });
  const url = pathToFileURL(join(folder, "page.html")).href;
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  await drawn(page);
  return page;
}

export const PHONE = { viewport: { width: 390, height: 700 }, hasTouch: true, isMobile: true };

export function drawn(page) {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
}

/** Presses keys in the first figure, and gives what it then says. */
export async function press(page, ...keys) {
  for (const key of keys) await page.locator("canvas").first().press(key);
  return page.locator(".status").first().textContent();
}

/** Saves a figure, and gives the file's texts and rectangles. */
export async function saved(page, figure) {
  const [download] = await Promise.all([page.waitForEvent("download"), figure.getByText("Save SVG").click()]);
  return page.evaluate(
    ([svg, name]) => {
      const file = new DOMParser().parseFromString(svg, "image/svg+xml");
      const all = (tag) => [...file.getElementsByTagName(tag)];
      const place = (node) => ({ x: Number(node.getAttribute("x")), y: Number(node.getAttribute("y")) });
      return {
        name,
        tags: [...new Set(all("*").map((node) => node.localName))].sort(),
        words: all("text").map((node) => node.textContent),
        labels: all("text").map((node) => ({ ...place(node), text: node.textContent })),
        fills: all("rect").map((node) => node.getAttribute("fill")),
      };
    },
    [readFileSync(await download.path(), "utf8"), download.suggestedFilename()],
  );
}
