// The device memory of one timeline, and words for it.

/**
 * @typedef {object} MemoryData
 * @property {number|null} capacity
 * @property {number} peak
 * @property {boolean} includesTasks Whether their own memory is known.
 * @property {string[]} buffers
 * @property {Record<"from"|"buffers"|"tasks", number[]>} levels The bytes in use. The last level is empty.
 * @property {Record<"buffer"|"bytes"|"from"|"until"|"evicted"|"taker"|"next"|"cause"|"device", number[]>} stays
 *   `taker` is the buffer that it was evicted for, and `cause` why it began with a refetch. Either may be -1.
 * @property {Record<"buffer"|"count"|"bytes"|"time"|"evicted"|"changed"|"cause"|"left"|"into", number[]>} refetched
 *   A row for each buffer that was fetched again, the costliest first. The last three are of its first refetch.
 */

class Memory {
  /**
   * @param {MemoryData} data
   * @param {string} title Of the timeline.
   * @param {boolean} hasDevices Whether it has several, whose levels are then summed up.
   */
  constructor(data, title, hasDevices) {
    this.hasDevices = hasDevices;
    this.changer = hasDevices ? "another device or the CPU" : "the CPU";
    this.data = data;
    this.title = title;
    const { levels, stays } = data;
    this.levelTimes = { from: levels.from.slice(0, -1), until: levels.from.slice(1) };
    this.staysByStart = [...stays.from.keys()].sort((a, b) => stays.from[a] - stays.from[b]);
    this.previous = new Int32Array(stays.next.length).fill(-1);
    stays.next.forEach((next, id) => next >= 0 && (this.previous[next] = id));
  }

  /** @param {number} stay */
  bufferOf(stay) {
    return this.data.buffers[this.data.stays.buffer[stay]];
  }

  /** @param {number} stay One that ends in an eviction. */
  evictionOf(stay) {
    const { until, taker } = this.data.stays;
    const what = taker[stay] < 0 ? "a task's own memory" : `“${this.data.buffers[taker[stay]]}”`;
    return `evicted at ${prettyTime(until[stay])} for ${what}`;
  }

  /** @param {number} stay One that has a next. */
  timeAwayAfter(stay) {
    const { from, until, next } = this.data.stays;
    return prettyTime(Math.max(0, from[next[stay]] - until[stay]));
  }

  /**
   * Why a buffer had to be fetched again, as a clause.
   * @param {number} cause
   * @param {number} left The stay that it had left, or -1 if only a part of it was renewed.
   */
  refetchReason(cause, left) {
    const name = vocabulary.refetchCauses[cause];
    if (left < 0)
      return name.startsWith("changed") ? `${this.changer} changed a part of it` : "the run does not say why";
    const why = name.startsWith("changed") ? `as ${this.changer} changed it` : "for no known reason";
    const leaving =
      name === "evicted" ? `was ${this.evictionOf(left)}` : `left at ${prettyTime(this.data.stays.until[left])} ${why}`;
    return `it ${leaving}, and was away for ${this.timeAwayAfter(left)}`;
  }

  /** @param {number} id */
  describeStay(id) {
    const { bytes, from, until, evicted, next, cause, device } = this.data.stays;
    const ending = evicted[id] ? `It is ${this.evictionOf(id)}` : "It is not evicted";
    const comeback =
      next[id] < 0
        ? "has no later stay"
        : `comes back at ${prettyTime(from[next[id]])}, after ${this.timeAwayAfter(id)}`;
    return [
      `${this.bufferOf(id)}: a stay of ${prettyBytes(bytes[id])} (${this.title})`,
      `On ${this.hasDevices ? `device ${device[id]}` : "the device"} from ${prettySpan(from[id], until[id])}.`,
      ...(cause[id] < 0 ? [] : [`Fetched again: ${this.refetchReason(cause[id], this.previous[id])}.`]),
      `${ending}, and ${comeback}.`,
    ];
  }

  /** @param {number} id */
  describeLevel(id) {
    const { capacity, includesTasks, levels } = this.data;
    const [buffers, tasks] = [levels.buffers[id], levels.tasks[id]];
    return [
      `${prettyBytes(buffers + tasks)}${capacity === null ? "" : ` of ${prettyBytes(capacity)}`} in use (${this.title})`,
      `From ${prettySpan(levels.from[id], levels.from[id + 1])}${this.hasDevices ? ", on all devices" : ""}.`,
      includesTasks
        ? `Buffers hold ${prettyBytes(buffers)}, and tasks ${prettyBytes(tasks)} of their own.`
        : "That leaves out the tasks' own memory, which is not known.",
    ];
  }
}
