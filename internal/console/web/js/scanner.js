// Walks the keyspace or a collection a stride at a time, so that no request's cost depends on its size.

const longStride = 10_000, patienceMs = 1500;

export class Scanner {
  done = false;
  // looked is roughly how many items have been passed, matching or not.
  looked = 0;

  // `command` is what comes before the cursor, and `options` what follows it.
  constructor(client, command, options = [], cursor = '0') {
    Object.assign(this, { client, command, options, cursor });
  }

  // next returns at least `wanted` items, or those found when patience ends. Strides grow while matches are rare.
  async next(wanted, stride) {
    const deadline = performance.now() + patienceMs;
    let found = [];
    while (!this.done && found.length < wanted && performance.now() < deadline) {
      const [cursor, items] = await this.client.run(...this.command, this.cursor, ...this.options, 'COUNT', stride);
      found = found.concat(items);
      [this.cursor, this.done, this.looked] = [cursor, cursor === '0', this.looked + stride];
      if (items.length < wanted / 4) stride = Math.min(stride * 2, longStride);
    }
    return found;
  }
}
