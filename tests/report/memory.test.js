// The memory of a run with buffers. On the ideal machine, 10 MB cross the link in 1 ms.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { close, dovetail, folder, press, report, saved, workload } from "./browser.js";

after(close);

const figure = (page) => page.locator("figure.timelines").first();

function simulation(work, memory, ...more) {
  writeFileSync(join(folder, "w.json"), JSON.stringify(work));
  writeFileSync(join(folder, "m.json"), JSON.stringify({ base: "ideal", memory }));
  return ["simulate", "w.json", "--machine", "m.json", ...more];
}

/** The first buffer stays from 0 to 2 ms and from 4 to 6, and the second between. Task b runs from 3 to 4 ms. */
function thereAndBack(first = "p", second = "q") {
  const buffers = [first, second].map((name) => ({ name, size: "10 MB" }));
  const tasks = [
    { name: "a", kernel: "1 ms", reads: first },
    { name: "b", kernel: "1 ms", reads: second, after: "a", memory: "5 MB" },
    { name: "c", kernel: "1 ms", reads: first, after: "b" },
  ];
  return simulation({ buffers, tasks }, "15 MB");
}

/** Points at a row at a time, and gives what the tip says. */
async function tipAt(page, row, ms) {
  const { labels } = await saved(page, figure(page));
  const xOf = (text) => labels.find((each) => each.text === text).x;
  const x = xOf("3 ms") + (ms - 3) * (xOf("4 ms") - xOf("3 ms"));
  const { y } = labels.find((each) => each.text === row && each.x === 96);
  await page.locator("canvas").hover({ position: { x, y: y - 4 } });
  return page.locator(".tip").textContent();
}

test("the area is scaled to its peak where the capacity is far above that", async (t) => {
  const work = { buffers: [{ name: "p", size: "10 MB" }], tasks: [{ kernel: "1 ms", reads: "p" }] };
  const fillsWith = async (memory) => {
    const page = await report(t, simulation(work, memory));
    return (await saved(page, figure(page))).fills;
  };
  assert.deepEqual(await fillsWith("100 GB"), await fillsWith("10 MB"));
});

test("memory and stays share the time axis, and say what they are", async (t) => {
  const page = await report(t, thereAndBack(), { viewport: { width: 1000, height: 900 } });
  assert.ok((await saved(page, figure(page))).words.includes("capacity 14.31 MiB, peak 14.31 MiB"));
  assert.match(await tipAt(page, "memory", 3.5), /^14.31 MiB of 14.31 MiB in use[^]*and tasks 4.77 MiB of their own/);
  assert.equal(
    await tipAt(page, "p", 1),
    "p: a stay of 9.54 MiB (predicted)\nOn the device from 0.00 µs to 2.000 ms.\n" +
      "It is evicted at 2.000 ms for “q”, and comes back at 4.000 ms, after 2.000 ms.",
  );
  assert.match(await tipAt(page, "p", 5), /Fetched again: it was evicted at 2.000 ms for “q”[^]*has no later stay/);
});

test("stays zoom and pan with the commands, and can be hidden", async (t) => {
  const page = await report(t, thereAndBack());
  await press(page, "+", "Shift+ArrowRight");
  const { labels } = await saved(page, figure(page));
  const xOf = (text) => labels.find((each) => each.text === text).x;
  assert.equal(xOf("p again"), xOf("fetch 2 of p"));
  assert.ok(Math.abs(xOf("p again") - xOf("4.0 ms")) < 4);
  await page.getByLabel("Memory").uncheck();
  assert.ok(!(await saved(page, figure(page))).words.includes("memory"));
  assert.equal(await page.locator("table").count(), 0);
});

test("the keyboard goes through the evictions, and the table leads to a refetch", async (t) => {
  const page = await report(t, thereAndBack());
  assert.match(await press(page, "e", "e"), /^2 of 2\nq: a stay[^]*evicted at 4.000 ms for “p”/);
  assert.match(await press(page, "ArrowUp", "ArrowUp"), /in use/);
  assert.deepEqual(await page.locator("tbody tr > *").allTextContents(), [
    ...["p", "1", "9.54 MiB", "1.000 ms"],
    "It was evicted at 2.000 ms for “q”, and was away for 2.000 ms.",
  ]);
  await page.locator("tbody button").click();
  assert.match(await press(page), /^p: a stay[^]*from 4.000 ms to 6.000 ms/);
});

test("the table names a change by the CPU", async (t) => {
  const reader = { kernel: "1 ms", reads: "p" };
  const tasks = [reader, { commands: [{ cpu: "3 ms" }], updates: "p" }, reader];
  const page = await report(t, simulation({ buffers: [{ name: "p", size: "10 MB" }], tasks }, "unlimited"));
  assert.match(await page.locator("tbody").textContent(), /left at 2.000 ms as the CPU changed it, and was away for 3/);
  assert.ok((await saved(page, figure(page))).words.includes("peak 9.54 MiB"));
});

test("a saved run without its workload says what it leaves out", async (t) => {
  dovetail(...thereAndBack(), "-o", "run.json");
  const run = JSON.parse(readFileSync(join(folder, "run.json"), "utf8"));
  writeFileSync(join(folder, "bare.json"), JSON.stringify({ ...run, workload: undefined }));
  const page = await report(t, ["explain", "bare.json"]);
  assert.ok((await saved(page, figure(page))).words.includes("peak 9.54 MiB, without the tasks' own memory"));
});

test("a run without buffers shows no memory", async (t) => {
  const page = await report(t, ["simulate", workload({ h2d: "1 ms" })]);
  assert.ok(await page.getByLabel("Memory").isHidden());
  assert.equal(await press(page, "e"), "There is no eviction in these rows.");
});

test("the names of buffers stay text", async (t) => {
  const [first, second] = ["</script><img src=x onerror=alert(1)>", "<b>{{body}}$&</b>"];
  const page = await report(t, thereAndBack(first, second));
  assert.equal(await page.locator("img, b").count(), 0);
  assert.equal(await page.locator("tbody button").textContent(), first);
  assert.ok((await press(page, "e")).includes(`for “${second}”`));
  assert.deepEqual((await saved(page, figure(page))).tags, ["path", "rect", "svg", "text"]);
});

test("20,000 stays fit a phone, with a bounded picture and a table that grows on demand", async (t) => {
  const work = {
    buffers: [{ name: "w", repeat: 2000, size: "1 MB" }],
    passes: 10,
    tasks: [{ name: "t", repeat: 2000, kernel: "50 us", reads: "w#i" }],
  };
  const viewport = { width: 375, height: 700 };
  const page = await report(t, simulation(work, "500 MB", "--policy", "dmdas"), { viewport });
  assert.ok((await saved(page, figure(page))).fills.length < 6000);
  assert.ok((await page.locator("canvas").boundingBox()).height < 700);
  assert.equal(await page.locator("tbody tr").count(), 8);
  await page.getByText("Show more of the other 1992").click();
  assert.equal(await page.locator("tbody tr").count(), 108);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), viewport.width);
  await page.getByRole("button", { name: "w#100", exact: true }).click();
  assert.match(await press(page), /^w#100: a stay[^]*Fetched again: it was evicted at .* for “w#600”/);
});

test("the lesson on layers shows its stays under every setting", async (t) => {
  const page = await report(t, ["learn", "layers"]);
  await page.getByLabel("Your guess").press("Enter");
  const sliders = page.locator("figure.settings").first();
  assert.match(await sliders.locator(".refetches summary").last().textContent(), /keep=first.*6 buffers.*24.000 ms/);
  await sliders.getByRole("slider", { name: "keep" }).press("End");
  assert.match(await sliders.locator(".verdict").textContent(), /^This takes 49 ms/);
  assert.deepEqual(await sliders.locator("tbody").last().locator("th").allTextContents(), [
    "w#1",
    "w#3",
    "w#5",
    "w#7",
    "w#9",
    "w#11",
  ]);
});
