#!lua flags=no-writes
-- Reads failures, newest first.
-- ARGV: '1' for whole payloads, how many, then either 'rank' and how many to skip, 'id' and an id,
--       or 'after' and the time and id of the last one read
-- Returns: how many there are, and (id, time, note, payload) for each
--include failures
local MAX_BYTES = 1000000
local count, by = tonumber(ARGV[2]), ARGV[3]

-- The last one read may be gone, so its place is found among those that failed at the same time.
local function rank_after(at, id)
  local rank = redis.call('ZREVRANK', keys.failures, id)
  if rank and redis.call('ZSCORE', keys.failures, id) == at then return rank + 1 end
  rank = redis.call('ZCOUNT', keys.failures, '(' .. at, '+inf')
  local function sorts_later(other) -- by bytes, as Redis does; Lua's own order follows the locale
    for i = 1, math.max(#other, #id) do
      local left, right = string.byte(other, i) or -1, string.byte(id, i) or -1
      if left ~= right then return left > right end
    end
  end
  for _, other in ipairs(redis.call('ZRANGEBYSCORE', keys.failures, at, at)) do
    if sorts_later(other) then rank = rank + 1 end
  end
  return rank
end

local rank
if by == 'id' then
  rank = redis.call('ZREVRANK', keys.failures, ARGV[4])
else
  rank = by == 'rank' and tonumber(ARGV[4]) or rank_after(ARGV[4], ARGV[5])
end
local ids = rank and count > 0 and redis.call('ZREVRANGE', keys.failures, rank, rank + count - 1, 'WITHSCORES') or {}
local failures, bytes = {}, 0
for i = 1, #ids, 2 do
  local id = ids[i]
  local payload = redis.call('HGET', failure_payloads, id)
  if ARGV[1] == '1' then payload = joined(payload, failure_rest, id) end
  failures[#failures + 1] = {id, ids[i + 1], redis.call('HGET', failure_notes, id), payload}
  bytes = bytes + #payload
  if bytes > MAX_BYTES then break end
end
return {redis.call('ZCARD', keys.failures), failures}
