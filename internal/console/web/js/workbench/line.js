// The workbench's connection. It runs one command at a time and writes out the reply.
import { closeLine, newLine } from '../client.js';
import { micros } from '../format.js';
import { Problem, listen, statuses } from '../gateway.js';
import { fill, h } from '../ui/dom.js';
import { renderReply } from './reply.js';

const listening = /^([ps]?subscribe|monitor)$/i, keptMessages = 200;

export class Line {
  #name = null; // null until it is open
  #running = null;

  constructor(client) {
    this.client = client;
    client.signal.addEventListener('abort', () => this.#name && !this.busy && closeLine(this.#name));
  }

  get busy() {
    return this.#running !== null;
  }

  stop() {
    this.#running.abort();
  }

  // run returns a note on how it went.
  async run(command, output, progressed) {
    this.#running = new AbortController();
    const client = this.client.until(this.#running.signal), listens = listening.test(command[0]), start = performance.now();
    try {
      if (listens) await this.#listen(client, command, output, progressed);
      else fill(output, renderReply(await this.#send(client, command)));
      return listens ? 'ended' : micros((performance.now() - start) * 1000);
    } catch (error) {
      if (!(error instanceof Problem) && error.name !== 'AbortError') throw error;
      if (error instanceof Problem) output.append(h('span.error', error.message));
      // Only a request that was refused as it stood leaves the connection as it was.
      if (!listens && ![statuses.badRequest, statuses.requestTooLarge].includes(error.status)) {
        this.#name = null;
        output.append(h('div.muted', `The next command starts a new connection, in database ${this.client.db} and outside any transaction.`));
      }
      return error instanceof Problem ? 'failed' : 'stopped';
    } finally {
      this.#running = null;
    }
  }

  async #send(client, command) {
    const line = this.#name ?? newLine(), [reply] = await client.raw([command], { line, open: !this.#name });
    this.#name = line;
    return reply;
  }

  async #listen(client, command, output, progressed) {
    for await (const replies of listen(command, client.signal)) {
      output.append(...replies.slice(-keptMessages).map(reply => h('div', renderReply(reply))));
      while (output.children.length > keptMessages) output.firstChild.remove();
      output.scrollTop = output.scrollHeight;
      progressed();
    }
  }
}
