// A question that hides its answer until the reader has guessed.

/**
 * Reads a guess as the terminal does, where a bare number is in ms.
 * @param {string} text
 * @returns {number|string} Picoseconds, or else why it cannot be read.
 */
function parseGuess(text) {
  const [, digits, name] = text.toLowerCase().match(/^\+?((?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*(\D*)$/) ?? [];
  if (digits === undefined) return "That is not a time such as 6, 5.9 ms or 28 us.";
  if (/^[1-9]\d{0,2},\d{3}$/.test(digits))
    return "That comma could mark thousands or decimals; write a point, or none.";
  const unit = name.replace(/(..[cde])s$/, "$1") || "ms";
  if (!Object.hasOwn(vocabulary.timeUnits, unit)) return "Times are in ns, us, ms or s.";
  return Math.round(Number(digits.replace(",", ".")) * vocabulary.timeUnits[unit]);
}

/**
 * @param {HTMLFormElement} form The element after it holds what a guess, or none, reveals.
 * @param {Slot} slot
 */
function wireQuestion(form, { saved, save }) {
  const answer = /** @type {HTMLElement} */ (form.nextElementSibling);
  const input = part(form, "input", HTMLInputElement);
  const output = part(form, "output", HTMLOutputElement);
  const truth = Number(form.dataset.answerPs);
  const remember = () => save({ guess: input.value, isMarked: output.value !== "", isRevealed: !answer.hidden });
  const mark = () => {
    const guess = input.value.trim() === "" ? undefined : parseGuess(input.value.trim());
    if (typeof guess === "string") return void (output.value = guess);
    const isRight = guess !== undefined && 100 * Math.abs(guess - truth) <= truth * Number(form.dataset.tolerance);
    const verdict = guess === undefined ? "It takes" : isRight ? "Right: it takes" : "Not quite: it takes";
    output.value = `${verdict} ${form.dataset.answer}.`;
    answer.hidden = false;
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    mark();
    remember();
  };
  input.oninput = () => {
    output.value = "";
    remember();
  };
  input.value = saved?.guess ?? "";
  answer.hidden = !saved?.isRevealed;
  if (saved?.isMarked) mark();
}
