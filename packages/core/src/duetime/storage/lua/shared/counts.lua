-- Outcomes, counted in all and by the minute (in one hash an hour, kept for a day).
--include keys
--include clock
local function count_outcome(outcome, count)
  if count == 0 then return end
  local minute = math.floor(now / 60000)
  local hour_key = keys.counts .. ':' .. math.floor(minute / 60)
  redis.call('HINCRBY', keys.counts, outcome, count)
  if redis.call('HINCRBY', hour_key, minute .. ':' .. outcome, count) == count then
    redis.call('EXPIRE', hour_key, 25 * 3600)
  end
end
