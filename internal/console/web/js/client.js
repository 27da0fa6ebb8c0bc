// Commands, as the pages run them.
import { Problem, plain, request } from './gateway.js';

// A line is a connection that keeps its state between requests.
export const newLine = () => crypto.getRandomValues(new Uint32Array(2)).join('-');

// If closeLine fails, the server closes the line once it has been idle.
export const closeLine = line => request('commands', { line, close: true }).catch(() => {});

export const unlessRefused = (reply, otherwise = null) => reply instanceof Problem ? otherwise : reply;

function succeeded(replies) {
  const problem = replies.find(reply => reply instanceof Problem);
  if (problem) throw problem;
  return replies;
}

// A Client stays in one database, and stops working once its signal is aborted.
export class Client {
  constructor(db, signal) {
    this.db = db;
    this.signal = signal;
  }

  // until returns a client that also stops at another signal.
  until(signal) {
    return new Client(this.db, AbortSignal.any([this.signal, signal]));
  }

  // raw returns replies as the gateway sends them.
  raw(commands, options) {
    return request('commands', { db: this.db, commands: commands.map(command => command.map(String)), ...options }, this.signal);
  }

  // each returns a refused command's Problem in the place of its reply.
  async each(commands, options) {
    return commands.length ? (await this.raw(commands, options)).map(plain) : [];
  }

  async all(commands, options) {
    return succeeded(await this.each(commands, options));
  }

  async run(...command) {
    return (await this.all([command]))[0];
  }

  // change writes only if `read` still gives what the user saw, so an edit never undoes another's.
  change(key, read, seen, ...writes) {
    return this.#writeIf(key, read, seen, writes, 'The value has changed since it was loaded, so nothing was written. Reload it and try again.');
  }

  // add writes only if `read` gives the reply that stands for nothing being there.
  add(key, read, absent, ...writes) {
    return this.#writeIf(key, read, absent, writes, 'It exists already, so nothing was written.');
  }

  async #writeIf(key, read, expected, writes, otherwise) {
    const line = newLine();
    try {
      const [, now] = await this.all([['WATCH', key], read, ['MULTI']], { line, open: true });
      if (JSON.stringify(now) !== JSON.stringify(expected)) throw new Problem(otherwise);
    } catch (error) {
      closeLine(line);
      throw error;
    }
    const results = (await this.all([...writes, ['EXEC']], { line, close: true })).at(-1);
    if (results === null) throw new Problem('Another client wrote to the key at the same moment, so nothing was written. Try again.');
    return succeeded(results);
  }

  words(line) {
    return request('words', line, this.signal);
  }

  async info(...sections) {
    const lines = (await this.run('INFO', ...sections)).matchAll(/^([^#:\r\n][^:\r\n]*):(.*)$/gm);
    return Object.fromEntries(Array.from(lines, ([, name, value]) => [name, value]));
  }

  // poll repeats work while the page is shown. It gives up on a lack of permission, which would fill ACL LOG.
  async poll(intervalMs, notice, work) {
    for (; !this.signal.aborted; await new Promise(resolve => setTimeout(resolve, intervalMs))) {
      if (document.hidden) continue;
      try {
        await work();
        notice.textContent = '';
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        notice.textContent = error.message;
        if (error.message.startsWith('NOPERM')) return;
      }
    }
  }
}

// infoParts reads a field of INFO such as "keys=1,expires=0".
export const infoParts = value => Object.fromEntries(value.split(',').map(part => part.split('=')));
