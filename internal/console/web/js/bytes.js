// Keys and values are byte strings: each character, from 0 to 255, is one byte. This module
// converts between them and the text that people read and type.

const encoder = new TextEncoder();
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

// One well-formed UTF-8 sequence of several bytes, or else one byte that is not printable ASCII.
const unusual = new RegExp([
  '[\\xc2-\\xdf][\\x80-\\xbf]',
  '(?:\\xe0[\\xa0-\\xbf]|[\\xe1-\\xec\\xee\\xef][\\x80-\\xbf]|\\xed[\\x80-\\x9f])[\\x80-\\xbf]',
  '(?:\\xf0[\\x90-\\xbf]|[\\xf1-\\xf3][\\x80-\\xbf]|\\xf4[\\x80-\\x8f])[\\x80-\\xbf]{2}',
  '[^ -~]',
].join('|'), 'g');

// Characters that would be invisible, or reorder those around them. The joiners are part of words.
const hidden = /(?![\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u;

const letters = { '\n': 'n', '\r': 'r', '\t': 't' };
const lettered = { n: '\n', r: '\r', t: '\t', '\\': '\\' };

export const fromText = text => text.replace(/[^\0-\x7f]/gu, char => String.fromCharCode(...encoder.encode(char)));

// toText loses what is not UTF-8, so it is for messages only.
export const toText = bytes => decoder.decode(Uint8Array.from(bytes, char => char.charCodeAt(0)));

const escapeByte = byte => '\\' + (letters[byte] ?? 'x' + byte.charCodeAt(0).toString(16).padStart(2, '0'));

// pieces yields runs of readable text and of escapes. The bytes in `kept` count as readable.
export function* pieces(bytes, kept = '') {
  let run = { text: '', escaped: false }, from = 0;
  function* add(text, escaped) {
    if (text && escaped !== run.escaped) {
      if (run.text) yield run;
      run = { text: '', escaped };
    }
    run.text += text;
  }
  for (const { 0: found, index } of bytes.matchAll(unusual)) {
    yield* add(bytes.slice(from, index), false);
    const char = found.length > 1 ? toText(found) : found;
    const readable = found.length > 1 ? !hidden.test(char) : kept.includes(char);
    yield* add(readable ? char : [...found].map(escapeByte).join(''), !readable);
    from = index + found.length;
  }
  yield* add(bytes.slice(from), false);
  if (run.text) yield run;
}

export function isReadable(bytes, kept) {
  for (const piece of pieces(bytes, kept)) {
    if (piece.escaped) return false;
  }
  return true;
}

// escaped returns text from which unescaped gets the same bytes back.
export const escaped = (bytes, kept) =>
  Array.from(pieces(bytes, kept), piece => piece.escaped ? piece.text : piece.text.replaceAll('\\', '\\\\')).join('');

// unescaped returns null if a backslash starts no escape.
export function unescaped(text) {
  let valid = true;
  const bytes = fromText(text).replace(/\\(?:x([0-9a-fA-F]{2})|([nrt\\]))?/g, (_, hex, letter) => {
    valid &&= Boolean(hex || letter);
    return hex ? String.fromCharCode(parseInt(hex, 16)) : lettered[letter];
  });
  return valid ? bytes : null;
}

// pattern reads what is typed into a filter: a glob if it has wildcards, and otherwise a part of a name.
export const pattern = typed => /[*?[]/.test(typed) ? typed : `*${typed.replaceAll('\\', '\\\\')}${typed && '*'}`;
