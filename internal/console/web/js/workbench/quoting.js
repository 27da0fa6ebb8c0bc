// A command on one line.

export const quoted = command => command.map(word => /^[^\s"'\\]+$/.test(word) ? word : `"${word.replace(/["\\]/g, '\\$&')}"`).join(' ');
