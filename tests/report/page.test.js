import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { after, test } from "node:test";
import { close, dovetail, drawn, press, report, saved, sweepSpec, workload } from "./browser.js";

after(close);

const job = { name: "job", repeat: 4, h2d: "1 ms", kernel: "1 ms", d2h: "1 ms" };
const timelines = (page) => page.locator("figure.timelines").first();
const ticks = async (page) =>
  (await saved(page, timelines(page))).words.filter((each) => /^[\d.]+ (µs|ms)$/.test(each));

/** Four streams, above one. They part ways where the second job starts at 1 ms or at 3. */
function twoRuns(t, options) {
  dovetail("simulate", workload(job), "--machine", "ideal", "-o", "a.json");
  dovetail("simulate", "w.json", "--machine", "ideal", "--policy", "serial", "-o", "b.json");
  return report(t, ["compare", "a.json", "b.json"], options);
}

test("both runs share a time axis, and pointing at a command names its twin", async (t) => {
  const page = await twoRuns(t);
  const { labels } = await saved(page, timelines(page));
  const xOf = (text) => labels.find((each) => each.text === text).x;
  const bars = labels.filter((each) => each.text === "job#1");
  assert.equal(bars.length, 6);
  const perMs = (xOf("2 ms") - xOf("0 ms")) / 2;
  assert.deepEqual(
    bars.map(({ x }) => Math.round((x - xOf("0 ms")) / perMs)),
    [1, 2, 3, 3, 4, 5],
  );

  await page.locator("canvas").hover({ position: { x: bars[1].x + 10, y: bars[1].y - 4 } });
  assert.match(
    await page.locator(".tip").textContent(),
    /^job#1: kernel.*\nTakes 1.000 ms, from 2.000 ms[^]*In B, serial: starts 2.000 ms later/,
  );
});

test("the keyboard reaches commands, twins, the critical path, gaps and the divergence", async (t) => {
  const page = await twoRuns(t);
  assert.match(await press(page, "ArrowRight", "ArrowRight"), /^job#1: h2d, 9.54 MiB \(A/);
  assert.match(await press(page, "End", "ArrowDown"), /^job#2: kernel/);
  assert.match(await press(page, "t"), /^job#2: kernel \(B, serial\)\nTakes 1.000 ms, from 7.000 ms/);
  assert.match(await press(page, "g"), /^1 of \d+\n\w+ idles for .* \(B, serial\)/);
  assert.match(await press(page, "Escape", "g"), /the d2h of “job#0” waits for its input from the kernel of “job#0”/);
  assert.match(await press(page, "c"), /^job#0: h2d[^]*On the critical path/);
  assert.match(await press(page, "d"), /the h2d of "job#1" starts at 1000.0 us in the A.* but at 3000.0 us in the B/);
  assert.equal(await press(page, "Escape"), "");
});

test("it zooms and pans by keys, wheel and dragging", async (t) => {
  const page = await twoRuns(t);
  const range = async () => [(await ticks(page))[0], (await ticks(page)).at(-1)];
  assert.deepEqual(await range(), ["0 ms", "12 ms"]);
  await press(page, "+");
  assert.deepEqual(await range(), ["3 ms", "9 ms"]);
  await press(page, "Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight");
  assert.deepEqual(await range(), ["6 ms", "12 ms"]);

  const box = await page.locator("canvas").boundingBox();
  await page.mouse.move(box.x + 110, box.y + 60);
  await page.mouse.down();
  await page.mouse.move(box.x + box.width + 20, box.y + 60, { steps: 3 });
  await page.mouse.up();
  assert.deepEqual(await range(), ["0 ms", "6 ms"]);

  await page.mouse.move(box.x + 600, box.y + 60);
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, 900);
  await page.keyboard.up("Control");
  await drawn(page);
  assert.deepEqual(await range(), ["0 ms", "12 ms"]);
});

test("rows go by engine or by stream, and a task can be found", async (t) => {
  const page = await report(t, ["simulate", workload(job), "--machine", "ideal", "--policy", "in-order:streams=2"]);
  const rows = async () =>
    (await saved(page, timelines(page))).labels.filter(({ x }) => x === 96).map(({ text }) => text);
  assert.deepEqual(await rows(), ["h2d", "compute", "d2h", "critical path"]);
  await page.getByLabel("Rows").selectOption("stream");
  await page.getByLabel("Critical path").uncheck();
  assert.deepEqual(await rows(), ["stream 0", "stream 1"]);
  await page.getByRole("searchbox").click();
  await page.keyboard.type("JOB#3");
  await page.keyboard.press("Enter");
  assert.match(await press(page), /^1 of 3\njob#3: h2d/);
});

test("the search box can be edited by keys, and none of them moves the timeline", async (t) => {
  const page = await twoRuns(t);
  const box = page.getByRole("searchbox");
  await box.click();
  await page.keyboard.type("ob#0+ tgcd");
  assert.equal(await box.inputValue(), "ob#0+ tgcd");
  for (const key of [...Array(6).fill("Backspace"), "Home", "j"]) await page.keyboard.press(key);
  assert.equal(await box.inputValue(), "job#0");
  assert.equal(await press(page), "");
});

test("Tab passes through every control of a report and of a lesson, in both directions", async (t) => {
  for (const words of [
    ["rank", workload(job)],
    ["learn", "1"],
  ]) {
    const page = await report(t, words);
    if (words[0] === "learn") await page.getByLabel("Your guess").press("Enter");
    const controls = await page.locator(":is(a, button, input, select, summary, canvas):visible").all();
    assert.ok(controls.length > 10);
    for (const [key, order] of [
      ["Tab", controls],
      ["Shift+Tab", controls.toReversed()],
    ]) {
      await order[0].focus();
      for (const control of order.slice(1)) {
        const hasFocus = () => control.evaluate((node) => node === document.activeElement);
        // A block of text that scrolls takes the focus too.
        for (let presses = 0; presses < 4 && !(await hasFocus()); ++presses) await page.keyboard.press(key);
        assert.ok(await hasFocus(), `${key} does not reach ${await control.evaluate((node) => node.outerHTML)}`);
      }
    }
  }
});

test("a gap names the command that its input queued behind", async (t) => {
  const page = await report(t, ["simulate", resolve("../data/queues/readback-behind-offload.json")]);
  assert.match(
    await press(page, "g"),
    /needs the d2h of “count”, which waits 5.9\d+ ms of that time behind the d2h of “offload”/,
  );
});

test("it follows a dark preference, and saves on white all the same", async (t) => {
  const page = await twoRuns(t, { colorScheme: "dark" });
  const corner = () =>
    page.locator("canvas").evaluate((canvas) => canvas.getContext("2d").getImageData(2, 2, 1, 1).data[0]);
  assert.ok((await corner()) < 40);
  assert.equal((await saved(page, timelines(page))).fills[0], "#ffffff");
  await page.getByRole("button", { name: "Dark" }).click();
  await drawn(page);
  assert.equal(await corner(), 255);
});

test("a ranking has a chart, and any of its timelines on demand", async (t) => {
  const page = await report(t, ["rank", workload(job), "--machine", "ideal"]);
  const { words } = await saved(page, page.locator("figure.chart"));
  assert.ok(words.includes("serial") && words.includes("12,000") && words.includes("lower bound, 6,000"), `${words}`);
  const hasSerial = async () => (await saved(page, timelines(page))).words.includes("serial predicted: 12.000 ms");
  assert.equal(await hasSerial(), false);
  await page.getByLabel("serial").check();
  assert.equal(await hasSerial(), true);
});

test("a tile's twin is the whole task", async (t) => {
  const whole = workload({ name: "big", h2d: "4 ms", kernel: "4 ms", divisible: true });
  dovetail("simulate", whole, "--policy", "split:chunks=4", "-o", "a.json");
  dovetail("simulate", whole, "-o", "b.json");
  const page = await report(t, ["compare", "a.json", "b.json"]);
  assert.match(await press(page, "ArrowRight", "t"), /^big: h2d[^]*4 commands match it/);
  assert.match(
    await press(page, "t"),
    /^big\/0: h2d[^]*the work is cut differently, and the h2d of “big” runs from [^%]*$/,
  );
});

test("a traced command keeps its size and finds its twin, however the program was changed", async (t) => {
  if (/simdjson +none/.test(dovetail("--version"))) return t.skip("for want of simdjson");
  const trace = resolve("../../experiments/traces/mlp-pageable.json.gz");
  const changed = await report(t, ["whatif", trace, "--pinned", "--streams", "3"]);
  assert.match(
    await press(changed, "ArrowRight", "End"),
    /h2d, 32 MiB \(as it is\)[^]*In pinned, 3 streams: starts .* earlier/,
  );
  const imported = await report(t, ["import", trace, "-o", "imported.json"]);
  assert.match(await press(imported, "ArrowRight"), /h2d, 32 MiB \(predicted\)[^]*In traced: starts/);
});

test("a task that only the second timeline has can be found", async (t) => {
  dovetail("simulate", workload(job), "-o", "a.json");
  dovetail("simulate", workload(job, { name: "extra", kernel: "1 ms" }), "-o", "b.json");
  const page = await report(t, ["compare", "a.json", "b.json"]);
  await page.getByRole("searchbox").pressSequentially("extra\n");
  assert.match(await press(page), /^1 of 1\nextra: kernel \(B/);
  assert.match(await page.locator(".answer").textContent(), /They differ in the workload/);
});

test("a short command late in a long run has two ends", async (t) => {
  const late = workload({ name: "late", arrival: "12.101 s", kernel: "40 us" });
  const page = await report(t, ["simulate", late, "--machine", "ideal"]);
  assert.match(await press(page, "ArrowRight"), /from 12.101000 s to 12.101040 s/);
});

test("a table sorts by a column's amounts, whatever their units", async (t) => {
  const page = await report(t, ["rank", workload({ ...job, repeat: 40 }), "--machine", "ideal"]);
  const table = page.locator("table").first();
  const column = (place) => table.locator(`tbody tr > :nth-child(${place})`).allTextContents();
  const heading = table.getByRole("button", { name: "predicted" });
  await heading.press("Enter");
  assert.equal((await column(2))[0], "42000.0 us");
  await heading.press("Space");
  assert.deepEqual([(await column(2))[0], (await column(2)).at(-1)], ["120.00 ms", "42000.0 us"]);
  assert.equal(await table.locator("[aria-sort=descending]").textContent(), "predicted");
  await table.getByRole("button", { name: "policy" }).click();
  assert.equal((await column(1))[0], "auto");
  assert.equal(await table.locator("tr").last().locator("th").textContent(), "lower bound");
});

test("each plot of a sweep has a heading, and a file name of its own", async (t) => {
  const page = await report(t, ["sweep", sweepSpec()]);
  const charts = await page.locator("figure.chart").all();
  assert.equal(await page.locator(":is(h2, h3) + figure.chart").count(), charts.length);
  const [first, second] = [await saved(page, charts[0]), await saved(page, charts[1])];
  assert.deepEqual([first.name, second.name], ["makespan_us.svg", "makespan_us-by-workload-tasks.svg"]);
  assert.ok(first.words.includes("reorder") && first.words.includes("priority:streams=2"), `${first.words}`);
});

test("names stay text", async (t) => {
  const name = "</script><img src=x onerror=alert(1)>{{body}}$&{blamed}\u001b";
  const page = await report(t, ["simulate", workload({ name, h2d: "9 ms", kernel: "1 ms" }), "--machine", "ideal"]);
  const spelled = name.replace("\u001b", "\\x1b");
  assert.equal(await page.locator("img").count(), 0);
  assert.ok(
    (await press(page, "g")).includes(`the kernel of “${spelled}” waits for its input from the h2d of “${spelled}”`),
  );
  assert.ok((await page.locator("main > ul").allTextContents()).join().includes(spelled));
  const file = await saved(page, timelines(page));
  assert.deepEqual(file.tags, ["path", "rect", "svg", "text"]);
  assert.ok(file.words.includes(spelled));
});

test("a picture of 100,000 commands has no more shapes than pixels allow, and each can be reached", async (t) => {
  const page = await report(t, ["simulate", workload({ ...job, repeat: 33_334 }), "--machine", "ideal", "--json"]);
  assert.ok((await saved(page, timelines(page))).fills.length < 3000);
  assert.match(await press(page, "ArrowRight", "End", "Enter"), /^job#33333: h2d/);
  assert.ok((await saved(page, timelines(page))).words.includes("job#33333"));
});

test("the README's picture is the demo's own", async (t) => {
  // With no card in sight, the demo shows its recorded run.
  process.env.CUDA_VISIBLE_DEVICES = "";
  const page = await report(t, ["demo"]);
  const picture = readFileSync("../../docs/demo.svg", "utf8");
  const titles = (await saved(page, timelines(page))).words.filter((each) => each.includes(": "));
  assert.equal(titles.length, 2);
  for (const title of titles) assert.ok(picture.includes(`>${title}<`), title);
});
