// Which commands the workbench asks about first, and which hold secrets. Both go by name,
// so that they hold for a user who may not read the command table.

// Words in the name of any command that removes data: HDEL, FLUSHALL, ZREMRANGEBYRANK, XTRIM, FT.DROPINDEX.
const removing = /DEL|FLUSH|DROP|TRIM|CLEAR|RESET|FORGET|DESTROY|KILL|UNLINK|POP|REM/;
// Commands that replace a key wholesale, can run anything, or change how the server serves.
const drastic = new RegExp(`^(${[
  'RENAME', 'SWAPDB', 'MIGRATE', 'RESTORE.*', '.*STORE', 'EVAL', 'EVALSHA', 'FCALL', 'H?P?EXPIRE(AT)?',
  'SHUTDOWN', 'DEBUG', 'REPLICAOF', 'SLAVEOF', 'FAILOVER', 'TRIMSLOTS',
].join('|')})$`);
const containers = /^(ACL|CLIENT|CLUSTER|CONFIG|FUNCTION|HOTKEYS|LATENCY|SCRIPT|SENTINEL|SLOWLOG|XGROUP)$/;
const drasticSubcommands = /^(SET|SETUSER|SETID|LOAD|RESTORE|PAUSE|FAILOVER|REPLICATE|SETSLOT|MIGRATION)$/;

export function isDestructive(command) {
  const [name, second = ''] = command.slice(0, 2).map(word => word.toUpperCase());
  if (containers.test(name)) return removing.test(second) || drasticSubcommands.test(second);
  return removing.test(name) || drastic.test(name) || name === 'COPY' && command.slice(3).some(word => /^replace$/i.test(word));
}

const secret = /^(auth |hello .*auth |acl setuser |migrate .* auth2? |(config|sentinel( config)?) set .*(pass|auth|secret))/is;

// withoutSecrets returns the same array if it holds no password.
export const withoutSecrets = command => secret.test(command.join(' ')) ? [...command.slice(0, /^auth$/i.test(command[0]) ? 1 : 2), '(hidden)'] : command;
