// What a reader has done in the course, kept by the browser for this file.

class Progress {
  constructor() {
    this.key = `dovetail ${location.pathname}`;
    /** @type {Record<string, any>} */
    this.values = {};
    this.withStorage((storage) => (this.values = JSON.parse(storage.getItem(this.key) ?? "{}")));
  }

  /**
   * A browser may deny storage, as it does within some frames. The course then works without a memory.
   * @param {(storage: Storage) => void} use
   */
  withStorage(use) {
    try {
      use(localStorage);
    } catch {}
  }

  /**
   * Gives the slot for one control of one lesson.
   * @param {string} lesson
   * @param {string} control
   * @returns {Slot}
   */
  slot(lesson, control) {
    const name = `${lesson}: ${control}`;
    const save = (/** @type {any} */ value) => {
      this.values[name] = value;
      this.withStorage((storage) => storage.setItem(this.key, JSON.stringify(this.values)));
    };
    return { saved: this.values[name], save };
  }

  forget() {
    this.withStorage((storage) => storage.removeItem(this.key));
  }
}

/** @typedef {{saved: any, save: (value: any) => void}} Slot */

/**
 * @param {HTMLDetailsElement} folded
 * @param {Slot} slot
 */
function wireFolded(folded, { saved, save }) {
  folded.open = saved === true;
  folded.ontoggle = () => save(folded.open);
}

/** @param {Progress} progress */
function addRestartButton(progress) {
  const onclick = () => {
    progress.forget();
    location.reload();
  };
  part(document, "main", HTMLElement).append(element("p", {}, element("button", { onclick }, "Forget my answers")));
}
