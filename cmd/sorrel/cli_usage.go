package main

const cliUsage = `Usage: sorrel cli [flags] [COMMAND [ARGUMENT ...]]

A client for Sorrel and Redis, with redis-cli's flags and output. Without a command it opens
a prompt, or runs each line of standard input.

  sorrel cli
  sorrel cli -p 7001 -c set greeting hello
  sorrel cli -x set photo < photo.jpg
  sorrel cli --scan --pattern 'user:*'

Connecting:
  -h HOST, -p PORT     default 127.0.0.1 and 6379
  -s PATH              a Unix socket
  -u URL               redis://[[user:]password@]host[:port][/db], or rediss:// for TLS
  -n N                 the database
  -t SECONDS           how long connecting may take
  -2, -3               the protocol (default 2, and 3 with --json)
  -c                   follow a cluster's redirections
  --name NAME          the connection's name
` + loginUsage + `  --no-auth-warning    do not warn of a password on the command line

Running a command:
  -x                   take its last argument from standard input
  -X WORD              take standard input in place of the argument WORD
  --quoted-input       read each argument as the prompt does, with quotes and escapes
  -r N                 run it N times; -1 is for ever
  -i SECONDS           the pause between runs, and the interval of the modes below
  -e                   exit with 1 at an error reply
  --eval FILE          run a Lua script: sorrel cli --eval FILE KEY ... , ARGUMENT ...

Output:
  --raw, --no-raw      bare values, or numbered and quoted ones (the default on a terminal)
  --csv, --json, --quoted-json
  -d TEXT, -D TEXT     what separates raw elements, and what ends a raw reply
  --show-pushes yes|no whether to show RESP3 pushes (default: on a terminal)

Modes:
  --scan               list the keys
  --bigkeys, --memkeys find each type's largest key, by elements or by memory
  --hotkeys            find the most used keys, under an LFU eviction policy
  --pattern GLOB, --count N
                       which keys those four visit, and how many in a step
  --stat               show the server's figures each second
  --latency, --latency-history
                       time round trips in milliseconds, overall or for each 15 s
  --pipe               send standard input as it is, as fast as the server takes it
  --pipe-timeout SECONDS
                       how long to wait for replies after the end (default 30; 0 is for ever)
  --rdb FILE           save a snapshot of the server; - is standard output
  --cluster create|check|info
                       as redis-cli takes them; 'sorrel cluster' does more
`
