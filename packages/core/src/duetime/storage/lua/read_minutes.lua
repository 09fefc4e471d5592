#!lua flags=no-writes
-- ARGV: the first and last hour wanted, counted from the epoch
-- Returns: for each hour, '<minute>:<outcome>' and its count, in turn
--include keys
local hours = {}
for hour = tonumber(ARGV[1]), tonumber(ARGV[2]) do
  hours[#hours + 1] = redis.call('HGETALL', keys.counts .. ':' .. hour)
end
return hours
