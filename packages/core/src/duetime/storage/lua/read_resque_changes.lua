#!lua flags=no-writes
-- Returns: some of the names that Ruby announced as changed, each with its entry's JSON or nil
--include resque
local changes = {}
for i, name in ipairs(redis.call('SRANDMEMBER', resque.changed, 200)) do
  changes[i] = {name, redis.call('HGET', resque.schedules, name)}
end
return changes
