import assert from "node:assert/strict";
import { after, test } from "node:test";
import { close, dovetail, drawn, report, saved } from "./browser.js";

after(close);

function lessonOn(page, place = 0) {
  const question = page.locator("form[data-answer]").nth(place);
  const answer = page.locator("form[data-answer] + div").nth(place);
  const [sliders, exercise] = [0, 1].map((at) => answer.locator("figure").nth(at));
  const guess = async (words) => {
    await question.getByLabel("Your guess").selectText();
    await page.keyboard.type(`${words}\n`);
    return question.locator("output").textContent();
  };
  const check = async (label) => {
    await exercise.locator(".knobs select").first().selectOption({ label });
    await exercise.getByRole("button", { name: "Check" }).press("Enter");
    return exercise.locator(".verdict").textContent();
  };
  return { question, answer, sliders, exercise, guess, check };
}

test("a lesson asks, reveals, follows its sliders and marks answers", async (t) => {
  const page = await report(t, ["learn", "1"]);
  const { question, answer, sliders, exercise, guess, check } = lessonOn(page);
  assert.match(await guess("soon"), /not a time/);
  assert.ok(await answer.isHidden());
  assert.equal(await guess("3"), "Not quite: it takes 6 ms.");
  assert.equal(await guess("6.2"), "Right: it takes 6 ms.");
  await page.keyboard.press("Home");
  await page.keyboard.type("9");
  assert.equal(await question.locator("output").textContent(), "");

  for (const key of ["Home", "ArrowRight"]) await sliders.getByRole("slider", { name: "streams" }).press(key);
  assert.equal(await sliders.locator(".verdict").textContent(), "This takes 7 ms. With streams=3 it would take 6 ms.");
  await sliders.getByRole("slider", { name: "kernel" }).press("End");
  assert.ok((await saved(page, sliders)).words.includes("streams=2,kernel=4ms: 18.000 ms"));

  assert.match(await check("2"), /^Not yet: that takes 22 ms/);
  assert.match(await check("8"), /fewer streams/);
  assert.match(await check("3"), /^Right: 19 ms/);
  await exercise.locator(".knobs select").press("ArrowUp");
  assert.equal(await exercise.locator(".verdict").textContent(), "");
});

test("a guess is marked as in the terminal", async (t) => {
  for (const [number, guesses] of [
    ["1", ["6.6", "5.4", "6.6001", "5,9", "5900 US", "6e0", ".006 seconds", "+6 msecs", "6,000", "-6", "6 kg", "0"]],
    ["10", ["28us", "28 µs", "0,028", "28"]],
  ]) {
    const { guess } = lessonOn(await report(t, ["learn", number]));
    for (const words of guesses) {
      let expected = "refused";
      try {
        expected = JSON.parse(dovetail("learn", number, `--guess=${words}`, "--json")).guessed_right;
      } catch {}
      const said = await guess(words);
      assert.equal(said.includes(": it takes") ? said.startsWith("Right") : "refused", expected, words);
    }
  }
});

test("a reload or Back keeps the place, the answers and the sliders", async (t) => {
  const page = await report(t, ["learn"]);
  assert.equal(await page.locator("nav a").count(), 14);
  for (let place = 0; place < 6; ++place) await lessonOn(page, place).guess("1");
  const { question, sliders, exercise, guess, check } = lessonOn(page, 6);
  await guess("6");
  await sliders.getByRole("slider", { name: "readback", exact: true }).press("End");
  await check("after");
  await drawn(page);
  const state = async () => ({
    top: Math.round((await exercise.boundingBox()).y),
    guess: await question.getByLabel("Your guess").inputValue(),
    slider: await sliders.getByRole("slider").first().inputValue(),
    outputs: await Promise.all([question, sliders, exercise].map((each) => each.locator("output").allTextContents())),
  });
  const before = await state();
  assert.deepEqual(before.outputs[1], ["after", "4ms", "This takes 8 ms. With readback=together it would take 6 ms."]);

  await page.reload();
  await drawn(page);
  assert.deepEqual(await state(), before);
  await page.goto("about:blank");
  await page.goBack();
  await drawn(page);
  assert.deepEqual(await state(), before);

  await Promise.all([page.waitForEvent("load"), page.getByRole("button", { name: "Forget my answers" }).click()]);
  assert.equal(await page.locator("form[data-answer] + div:visible").count(), 0);
});

test("the answer shares a time axis with the first timeline, and is never a sliver", async (t) => {
  for (const number of ["2", "8", "9"]) {
    const page = await report(t, ["learn", number]);
    await lessonOn(page).guess("1");
    const titles = (await saved(page, lessonOn(page).sliders)).words.filter((each) => /=.*: [\d.]+ ms$/.test(each));
    assert.equal(titles.length, 2, `${titles}`);
  }
  const page = await report(t, ["learn", "10"]);
  const { sliders, guess } = lessonOn(page);
  await guess("1");
  for (let zooms = 0; zooms < 4; ++zooms) {
    const { words } = await saved(page, sliders);
    assert.ok(words.includes("job#0+63"), `${zooms}: ${words}`);
    await sliders.getByRole("button", { name: "Zoom in" }).click();
  }
});
