#!lua flags=allow-oom
-- ARGV: 'ids' and the ids, or 'older' and an age (ms) to discard a batch of those past it
-- Returns: how many it discarded
--include failures
local ids = ARGV[1] == 'ids' and {unpack(ARGV, 2)}
  or redis.call('ZRANGEBYSCORE', keys.failures, '-inf', digits(now - ARGV[2]), 'LIMIT', 0, 300)
local discarded = 0
for _, id in ipairs(ids) do
  if forget_failure(id) then discarded = discarded + 1 end
end
return discarded
