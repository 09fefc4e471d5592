-- The failed list: ids by time of failure, with each one's payload and note.
--include history
--include counts
local failure_notes, failure_payloads = keys.failures .. ':notes', keys.failures .. ':payloads'
local failure_rest = keys.failures .. ':rest'

local function forget_failure(id)
  if redis.call('ZREM', keys.failures, id) == 0 then return false end
  redis.call('HDEL', failure_notes, id)
  redis.call('HDEL', failure_payloads, id)
  redis.call('HDEL', failure_rest, id)
  return true
end

local function fail(id, payload, note)
  redis.call('HSET', failure_payloads, id, first_part(payload, failure_rest, id))
  redis.call('HSET', failure_notes, id, cjson.encode(note))
  redis.call('ZADD', keys.failures, digits(now), id)
  record_run(payload, 'failed', note)
  count_outcome('failed', 1)
end
