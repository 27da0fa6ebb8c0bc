package workload

import (
	"crypto/sha1"
	"encoding/hex"
	"strconv"
)

// A token bucket. ARGV: the time in milliseconds, the capacity, tokens per millisecond.
const rateLimiter = `
local now, capacity, rate = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local tokens, at = tonumber(bucket[1]) or capacity, tonumber(bucket[2]) or now
tokens = math.min(capacity, tokens + math.floor(math.max(0, now - at) * rate))
local allowed = tokens >= 1
if allowed then tokens = tokens - 1 end
redis.call('HSET', KEYS[1], 'tokens', tokens, 'at', ARGV[1])
redis.call('PEXPIRE', KEYS[1], 3600000)
return {allowed and 1 or 0, tokens}`

// ARGV: the owner, the lease in milliseconds.
const acquireLock = `
local lock, owner = KEYS[1], ARGV[1]
if redis.call('EXISTS', lock) == 1 and redis.call('HEXISTS', lock, owner) == 0 then
  return -redis.call('PTTL', lock)
end
local holds = redis.call('HINCRBY', lock, owner, 1)
redis.call('PEXPIRE', lock, ARGV[2])
return holds`

// ARGV: the owner.
const releaseLock = `
local lock, owner = KEYS[1], ARGV[1]
if not redis.call('HGET', lock, owner) then return -1 end
local holds = redis.call('HINCRBY', lock, owner, -1)
if holds == 0 then
  redis.call('DEL', lock)
  redis.call('PUBLISH', 'free:' .. lock, owner)
end
return holds`

// ARGV: the job's ID and its payload. The job's own key is not declared, as is
// usual in queue libraries.
const enqueueJob = `
redis.call('HSET', 'job:' .. ARGV[1], 'payload', ARGV[2], 'attempts', 0)
return redis.call('LPUSH', KEYS[1], ARGV[1])`

const takeJob = `
local id = redis.call('RPOP', KEYS[1])
if not id then return redis.error_reply('ERR the queue ran dry') end
local payload = redis.call('HGET', 'job:' .. id, 'payload')
redis.call('DEL', 'job:' .. id)
redis.call('HINCRBY', KEYS[2], 'done', 1)
return {id, payload}`

const totalOrder = `
local order = cjson.decode(redis.call('GET', KEYS[1]))
local total = 0
for _, line in ipairs(order.lines) do total = total + line.price * line.count end
order.total, order.note = total, ARGV[1]
return cjson.encode(order)`

const reformatWords = `
local out = {}
for word in string.gmatch(ARGV[1], '%a+') do
  out[#out + 1] = string.format('%02d:%s', #word, word:sub(1, 1):upper() .. word:sub(2):reverse())
end
local line = table.concat(out, ' '):gsub('%d+:', '<%0>')
return {line, (line:find('>Q', 1, true))}`

const arithmeticLoop = `
local x, sum = tonumber(ARGV[1]), 0
for i = 1, 1000 do
  x = (x * 31 + i) % 65521
  if x > 30000 then sum = sum + x / 2 else sum = sum - 1 end
end
return sum`

func sha(script string) string {
	sum := sha1.Sum([]byte(script))
	return hex.EncodeToString(sum[:])
}

func scripted(name string, data Dataset, step func(*Step), scripts ...string) Workload {
	w := Workload{Group: "scripts", Name: name, Depths: []int{16}, Data: data, Step: step}
	for _, script := range scripts {
		w.Greeting = append(w.Greeting, []string{"SCRIPT", "LOAD", script})
	}
	return w
}

func rateLimiterWorkload() Workload {
	buckets := Dataset{"token buckets", million, func(s *Step) {
		s.Do("HSET", Name("rate:", s.Index), "tokens", "100", "at", "100000000000")
		s.Do("PEXPIRE", Name("rate:", s.Index), "3600000")
	}}
	limit := sha(rateLimiter)
	return scripted("rate-limiter", buckets, func(s *Step) {
		s.Do("EVALSHA", limit, "1", s.Key("rate:", million), s.Serial(), "100", "0.01")
	}, rateLimiter)
}

func lockWorkload() Workload {
	acquire, release := sha(acquireLock), sha(releaseLock)
	return scripted("reentrant-lock", Strings(million), func(s *Step) {
		lock, owner := s.Key("lock:", million), "owner:"+s.Conn()
		s.Do("EVALSHA", acquire, "1", lock, owner, "30000")
		s.Do("EVALSHA", acquire, "1", lock, owner, "30000")
		s.Do("EVALSHA", release, "1", lock, owner)
		s.Do("EVALSHA", release, "1", lock, owner)
	}, acquireLock, releaseLock)
}

func queueWorkload() Workload {
	const queues = 1000
	jobs := Dataset{"job queues", 200 * queues, func(s *Step) {
		id := digits("", s.Index, 12)
		s.Do("HSET", "job:"+id, "payload", s.Value(48), "attempts", "0")
		s.Do("LPUSH", Name("queue:", s.Index%queues), id)
	}}
	enqueue, take := sha(enqueueJob), sha(takeJob)
	return scripted("queue", jobs, func(s *Step) {
		queue := s.Key("queue:", queues)
		s.Do("EVALSHA", enqueue, "1", queue, s.Serial(), s.Value(48))
		s.Do("EVALSHA", take, "2", queue, queue+":stats")
	}, enqueueJob, takeJob)
}

func jsonWorkload() Workload {
	const count = 100_000
	orders := Dataset{"orders", count, func(s *Step) {
		order := `{"id":` + strconv.Itoa(s.Index) + `,"paid":true,"customer":{"name":"` + s.Value(12) + `"},"lines":[`
		for i := range 8 {
			order += `{"sku":"` + s.Value(10) + `","price":` + strconv.Itoa(s.Pick(100)) + `.25,"count":` + strconv.Itoa(i+1) + `},`
		}
		s.Do("SET", Name("order:", s.Index), order[:len(order)-1]+"]}")
	}}
	total := sha(totalOrder)
	return scripted("cjson", orders, func(s *Step) {
		s.Do("EVALSHA", total, "1", s.Key("order:", count), s.Value(16))
	}, totalOrder)
}

func scriptWorkloads() []Workload {
	reformat, loop := sha(reformatWords), sha(arithmeticLoop)
	return []Workload{
		rateLimiterWorkload(), lockWorkload(), queueWorkload(), jsonWorkload(),
		scripted("strings", Dataset{}, func(s *Step) { s.Do("EVALSHA", reformat, "0", s.Value(160)) }, reformatWords),
		scripted("arithmetic", Dataset{}, func(s *Step) {
			s.Do("EVALSHA", loop, "0", strconv.Itoa(s.Pick(65521)))
		}, arithmeticLoop),
	}
}
