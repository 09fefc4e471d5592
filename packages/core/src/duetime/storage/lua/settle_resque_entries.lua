#!lua flags=allow-oom
-- Ends the business with stored entries, for each only if Ruby has not changed it since it was read.
-- ARGV: 'followed' or 'imported', then (name, its JSON or '') for each
-- Returns: the names that Ruby did change
--include resque
local changed_since = {}
for i = 2, #ARGV, 2 do
  local name = ARGV[i]
  if (redis.call('HGET', resque.schedules, name) or '') ~= ARGV[i + 1] then
    changed_since[#changed_since + 1] = name
  elseif ARGV[1] == 'followed' then
    redis.call('SREM', resque.changed, name)
  else
    redis.call('HDEL', resque.schedules, name)
    redis.call('SADD', resque.changed, name) -- a Ruby scheduler that stands by must drop it
  end
end
return changed_since
