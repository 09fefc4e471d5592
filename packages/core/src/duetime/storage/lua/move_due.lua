#!lua flags=allow-oom
-- Moves one batch of due jobs to their queues.
-- Returns: how many it moved, and the microseconds until the next is due (-1 if none is delayed)
--include delayed
--include queues
local MAX_JOBS, MAX_BYTES = 400, 400000
local members = redis.call('ZRANGEBYLEX', keys.due, '-', '(' .. dated(digits(now + 1), ''), 'LIMIT', 0, MAX_JOBS)
local payloads, bytes = {}, 0
for i = 1, #members do
  if bytes > MAX_BYTES then
    members[i] = nil
  else
    local payload = whole(members[i])
    payloads[i], bytes = payload, bytes + #payload
  end
end
if #members > 0 then
  dispatch(payloads)
  redis.call('ZREMRANGEBYRANK', keys.due, 0, #members - 1)
  unindex(members)
end
local first = redis.call('ZRANGE', keys.due, 0, 0)[1]
return {#members, first and math.max(0, at_of(first) * 1000 - now_us) or -1}
